"""Nodes joining, leaving and changing state."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from schedweb.domain.node import Node
from schedweb.engine import Change, Snapshot
from schedweb.explain.events.event import MAX_SINGLE_EVENTS, Event, EventType, capped
from schedweb.explain.words import listing


class _Kind(NamedTuple):
    reason: str
    happened: str
    type: EventType = "Normal"
    max_single: int = MAX_SINGLE_EVENTS


_JOINED = _Kind("NodeJoined", "joined", max_single=1)
_UPDATED = _Kind("NodeUpdated", "changed in resources or attributes", max_single=1)
_REMOVED = _Kind("NodeRemoved", "left the cluster")
_DRAINING = _Kind("NodeDrainStarted", "began to drain")
_DRAINED = _Kind("NodeDrainEnded", "stopped draining")
_ELIGIBLE = _Kind("NodeEligible", "became eligible for new work")
_INELIGIBLE = _Kind("NodeIneligible", "became ineligible for new work")
_STATUSES = {
    "ready": _Kind("NodeReady", "became ready"),
    "down": _Kind("NodeDown", "went down", "Warning"),
    "disconnected": _Kind("NodeDisconnected", "lost contact", "Warning"),
    "initializing": _Kind("NodeInitializing", "began to start up"),
}


def events(before: Snapshot, change: Change) -> Iterator[Event]:
    by_kind: dict[_Kind, list[Node]] = defaultdict(list)
    for node_id in sorted(change.removed_nodes):
        if node := before.nodes.get(node_id):
            by_kind[_REMOVED].append(node)
    for node in change.nodes.values():
        for kind in _kinds(before.nodes.get(node.id), node):
            by_kind[kind].append(node)
    for kind, nodes in by_kind.items():
        if len(nodes) > kind.max_single:
            names = listing([node.name for node in nodes], limit=3)
            message = f"{len(nodes):,} nodes {kind.happened}: {names}."
            yield Event(kind.type, kind.reason, "cluster", capped(message), subjects=len(nodes))
            continue
        for node in nodes:
            message = capped(f"{node.name} {kind.happened}.")
            yield Event(kind.type, kind.reason, f"node/{node.name}", message, node_id=node.id)


def _kinds(old: Node | None, new: Node) -> Iterator[_Kind]:
    if old is None:
        yield _JOINED
        return
    if not old.is_same_machine(new):
        yield _UPDATED
    if new.status != old.status:
        yield _STATUSES[new.status]
    if bool(new.drain) != bool(old.drain):
        yield _DRAINING if new.drain else _DRAINED
    if new.eligible != old.eligible and not new.drain:
        yield _ELIGIBLE if new.eligible else _INELIGIBLE
