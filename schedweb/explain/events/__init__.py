"""The timeline's events for a change. This runs at every commit, so it must stay cheap."""

from schedweb.engine import Change, Decision, Snapshot
from schedweb.explain.events import decisions, jobs, nodes, reservations
from schedweb.explain.events.event import MAX_MESSAGE_BYTES, Event

__all__ = ["MAX_MESSAGE_BYTES", "Event", "events_of"]


def events_of(before: Snapshot, change: Change, decision: Decision | None = None) -> list[Event]:
    """The events of a change and its effects, causes before their consequences."""
    return [
        *(decisions.events(before, decision) if decision else ()),
        *nodes.events(before, change),
        *reservations.events(before, change),
        *jobs.gang_timeouts(before, change, decision),
        *jobs.allocation_endings(before, change),
        *jobs.deployment_outcomes(before, change),
    ]
