"""The timeline's lines for one write: its events, and the changes that make none.

This runs at every commit. The values that differ are not copied here: the journal has them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.domain.namespace import Namespace
from schedweb.domain.value import Value
from schedweb.domain.volume import Volume
from schedweb.engine import Change, Snapshot, kinds
from schedweb.explain.events import Event, mirrored
from schedweb.explain.events.event import MAX_SINGLE_EVENTS, about
from schedweb.explain.events.jobs import node_name
from schedweb.explain.volume_facts import volume_name
from schedweb.explain.words import allocation_name, count, job_name, listing
from schedweb.formats.inventory.changes import differences

# These kinds have events, or lines of their own below. Any other is added, changed or removed.
_WITH_OWN_LINES = ("nodes", "jobs", "allocations", "deployments", "reservations", "waiting")
PLAIN_KINDS = [kind for kind in kinds.KINDS if kind.name not in _WITH_OWN_LINES]


class Line(NamedTuple):
    event: Event
    likeness: str  # lines that share it, and follow each other closely, are shown as one
    spell: str | None  # shared by the retries of work that waits on, unchanged
    pool: str  # its job's


def lines_of(
    before: Snapshot, after: Snapshot, change: Change, events: Sequence[Event]
) -> list[Line]:
    """Causes before their consequences."""
    lines = [_line(after, event) for event in _eventless(before, after, change)]
    for event in events:
        if event.reason == "NodeUpdated":
            lines += _node_updates(before, after, event)
        elif event.reason == "NodeJoined" and 0 < len(event.node_ids) <= MAX_SINGLE_EVENTS:
            lines += (_line(after, _of_node(after, event, id, "joined")) for id in event.node_ids)
        else:
            lines.append(_line(after, event))
    return lines


def name_of(value: Value) -> str:
    """Of a value of one of `PLAIN_KINDS`."""
    return volume_name(value) if isinstance(value, Volume) else getattr(value, "name", "")


def namespace_of(value: Value) -> str:
    """The one that a value of `PLAIN_KINDS` belongs to, if any."""
    return value.name if isinstance(value, Namespace) else getattr(value, "namespace", "")


def _line(after: Snapshot, event: Event) -> Line:
    if event.job is None and not event.reservation:
        return Line(event, event.reason, None, "")
    key = event.job or JobKey.of_reservation(event.reservation)
    job, waiting, spell = after.jobs.get(key), after.waiting.get(key), None
    if waiting and event.reason == "FailedScheduling":
        lacking = sum(group.count for group in waiting.groups)
        spell = f"{key}{waiting.since!r} {job.version if job else ''} {lacking}"
    family = key._replace(id=job.parent_id) if job and job.parent_id else key
    is_routine = family != key and event.type == "Normal"
    # An attempt that ends in other words is news.
    words = event.message if event.reason.endswith(("Scheduled", "Scheduling")) else ""
    likeness = f"{event.reason} {family if is_routine else (key, words)}"
    return Line(event, likeness, spell, job.pool if job else "")


def _of_node(after: Snapshot, shared: Event, node_id: str, happened: str) -> Event:
    name = node_name(after, node_id)
    message = f"{name} {happened}."
    return Event(shared.type, shared.reason, f"node/{name}", message, node_id=node_id)


def _node_updates(before: Snapshot, after: Snapshot, event: Event) -> Iterator[Line]:
    """Name what changed. Nodes share a line only if there are many, and then a few are compared."""
    ids, fields = event.node_ids or (event.node_id,), {}
    for id in ids[:MAX_SINGLE_EVENTS]:
        old, new = before.nodes.get(id), after.nodes.get(id)
        found = differences(old, replace(new, status=old.status)) if old and new else ()
        fields[id] = [each.field for each in found]
    if len(ids) > MAX_SINGLE_EVENTS:
        some = listing(list(dict.fromkeys(f for own in fields.values() for f in own)), limit=3)
        message = f"{event.message} The first {MAX_SINGLE_EVENTS} changed {some}."
        yield Line(replace(event, message=message), f"{event.reason} {some}", None, "")
        return
    for id, own in fields.items():
        happened = f"changed {listing(own, limit=3)}".strip()
        yield Line(_of_node(after, event, id, happened), f"{event.reason} {own}", None, "")


def _eventless(before: Snapshot, after: Snapshot, change: Change) -> Iterator[Event]:
    is_mirror = after.policy.mode == "mirror"
    if change.policy:
        was, settings = before.policy.settings, change.policy.settings
        if names := [name for name in settings if settings[name] != was[name]]:
            yield Event("Normal", "SettingsChanged", "cluster", f"Changed {listing(names)}.")
    for kind in PLAIN_KINDS:
        if change.touches(kind):
            yield from _plain_changes(before, change, kind)
    for name, held in change.reservations.items():
        if name not in before.reservations and not held.gang and not held.finished:
            message = f"{name} was made, for {count(held.count, 'hold')}."
            yield about(held.key, "Normal", "ReservationMade", message)
    if is_mirror:
        yield from _waits_ended(before, after, change)
        return  # its refresh reads the jobs' events from Nomad
    if change.jobs or change.purged_jobs:
        yield from _job_changes(before, change)
    if len(change.allocations) == 1:
        yield from _stop(before, change)


def _plain_changes(
    before: Snapshot, change: Change, kind: kinds.Kind[object, Value]
) -> Iterator[Event]:
    noun = kind.type.__name__
    found: dict[str, list[Value]] = {"added": [], "changed": [], "removed": []}
    for key in change.removed(kind):
        if old := before.get(kind, key):
            found["removed"].append(old)
    for new in change.written(kind):
        old = before.get(kind, kind.key(new))
        if old is None:
            found["added"].append(new)
        elif _unclaimed(old) != _unclaimed(new):
            found["changed"].append(new)
    for happened, values in found.items():
        reason, names = f"{noun}{happened.capitalize()}", list(map(name_of, values))
        if len(names) > MAX_SINGLE_EVENTS:
            message = f"{len(names):,} {kind.name} were {happened}: {listing(names, limit=3)}."
            yield Event("Normal", reason, "cluster", message, subjects=len(names))
            continue
        for name, owner in zip(names, map(namespace_of, values), strict=True):
            message = f"{name} was {happened}."
            yield Event("Normal", reason, f"{kind.name}/{name}", message, namespace=owner)


def _unclaimed(value: Value) -> Value:
    return value.unclaimed if isinstance(value, Volume) else value


def _job_changes(before: Snapshot, change: Change) -> Iterator[Event]:
    for key in change.purged_jobs & before.jobs.keys():
        yield about(key, "Normal", "JobPurged", f"{job_name(key)} was purged.")
    if change.nodes and not before.nodes:
        if imported := {key for key, _ in change.jobs} - before.jobs.keys():
            message = f"{count(len(imported), 'job')} came with the import."
            yield Event("Normal", "JobsImported", "cluster", message, subjects=len(imported))
        return
    for job in change.jobs.values():
        old = before.jobs.get(job.key)
        if old is None or job.version > old.version:
            history = mirrored.JobHistory(job.key, old, False, [], [], [job])
            yield from (replace(event, at=None) for event in mirrored.job_events(history))


def _stop(before: Snapshot, change: Change) -> Iterator[Event]:
    """A stop that asks for a replacement is an operator's. The scheduler's own ask for none."""
    (new,) = change.allocations.values()
    is_asked = any(each.reason == "alloc-stop" for each in change.triggers)
    old = before.allocations_of(new.job).get(new.id)
    if is_asked and old and old.live and new.desired == "stop":
        name, node = allocation_name(new.job, new.group, new.index), node_name(before, new.node_id)
        message = f"{name} was stopped on {node}."
        reason = "AllocationStopped"
        yield about(new.job, "Normal", reason, message, node_id=new.node_id, allocation_id=new.id)


def _waits_ended(before: Snapshot, after: Snapshot, change: Change) -> Iterator[Event]:
    for key, entry in change.waiting.items():
        if entry is None and key in before.waiting and key in after.jobs:
            message = f"{job_name(key)} no longer waits for a place."
            yield about(key, "Normal", "WaitEnded", message)
