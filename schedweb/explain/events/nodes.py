"""Nodes joining, leaving and changing state."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from schedweb.domain.node import LastDrain, Node
from schedweb.engine import Change, Snapshot
from schedweb.explain.events.event import MAX_SINGLE_EVENTS, Event, EventType, capped
from schedweb.explain.words import listing


class _Kind(NamedTuple):
    reason: str
    happened: str
    type: EventType = "Normal"
    max_single: int = MAX_SINGLE_EVENTS
    note: str = ""


_JOINED = _Kind("NodeJoined", "joined", max_single=1)
_UPDATED = _Kind("NodeUpdated", "changed in resources or attributes", max_single=1)
_REMOVED = _Kind("NodeRemoved", "left the cluster")
_DRAINING = _Kind("NodeDrainStarted", "began to drain")
_DRAINED = _Kind("NodeDrainEnded", "stopped draining")
_CANCELLED = _Kind("NodeDrainEnded", "stopped draining, as the drain was cancelled")
_ELIGIBLE = _Kind("NodeEligible", "became eligible for new work")
_INELIGIBLE = _Kind("NodeIneligible", "became ineligible for new work")
_STATUSES = {
    "ready": _Kind("NodeReady", "became ready"),
    "down": _Kind("NodeDown", "went down", "Warning"),
    "disconnected": _Kind("NodeDisconnected", "lost contact", "Warning"),
    "initializing": _Kind("NodeInitializing", "began to start up"),
}


def events(before: Snapshot, change: Change) -> Iterator[Event]:
    by_kind: dict[_Kind, list[tuple[Node, float | None]]] = defaultdict(list)
    for node_id in sorted(change.removed_nodes):
        if node := before.nodes.get(node_id):
            by_kind[_REMOVED].append((node, None))
    for node in change.nodes.values():
        for kind, at in _kinds(before.nodes.get(node.id), node):
            by_kind[kind].append((node, at))
    for kind, nodes in by_kind.items():
        if len(nodes) > kind.max_single:
            names = listing([node.name for node, _ in nodes], limit=3)
            message = capped(f"{len(nodes):,} nodes {kind.happened}: {names}.{kind.note}")
            last = max((at for _, at in nodes if at), default=None)
            ids = tuple(node.id for node, _ in nodes)
            yield Event(
                kind.type, kind.reason, "cluster", message, at=last, subjects=len(ids), node_ids=ids
            )
            continue
        for node, at in nodes:
            subject, message = (
                f"node/{node.name}",
                capped(f"{node.name} {kind.happened}.{kind.note}"),
            )
            yield Event(kind.type, kind.reason, subject, message, node_id=node.id, at=at)


def _kinds(old: Node | None, new: Node) -> Iterator[tuple[_Kind, float | None]]:
    """What happened to a node, and when, if Nomad recorded that."""
    if old is None:
        yield _JOINED, None
        if new.last_drain and not new.eligible:
            yield from _recorded_drain(None, new.last_drain)
        return
    if not old.is_same_machine(new):
        yield _UPDATED, None
    if new.status != old.status:
        yield _STATUSES[new.status], None
    if new.last_drain and new.last_drain != old.last_drain:
        yield from _recorded_drain(old, new.last_drain)
    elif bool(new.drain) != bool(old.drain):
        yield _DRAINING if new.drain else _DRAINED, None
    if new.eligible != old.eligible and not new.drain:
        yield _ELIGIBLE if new.eligible else _INELIGIBLE, None


def _recorded_drain(old: Node | None, drain: LastDrain) -> Iterator[tuple[_Kind, float]]:
    """Nomad's record also shows a drain that began and ended between two refreshes."""
    was_draining, seen = bool(old and old.drain), old.last_drain if old else None
    is_known = seen.started_at == drain.started_at if seen else was_draining
    note = f' Message: "{drain.message}"' if drain.message else ""
    if not is_known:
        if was_draining:
            yield _DRAINED, drain.started_at
        yield _DRAINING._replace(note=note), drain.started_at
    if drain.ended_at and (was_draining or not is_known):
        yield (_CANCELLED if drain.cancelled else _DRAINED)._replace(note=note), drain.ended_at
