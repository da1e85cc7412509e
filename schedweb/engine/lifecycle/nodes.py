"""Nodes joining, changing, draining and leaving."""

from collections.abc import Iterable

from msgspec.structs import replace

from schedweb.domain.errors import Refused
from schedweb.domain.node import Drain, Node, NodeStatus
from schedweb.engine.evaluation.reconcile.steps import lost
from schedweb.engine.lifecycle import disconnects
from schedweb.engine.lifecycle.shrinking import NO_LONGER_FITS, misfits
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot


def register(snapshot: Snapshot, nodes: Iterable[Node], now: float) -> Change:
    """Add nodes, or update known ones, which keep their drain and eligibility.

    What no longer fits on a node is stopped, and its job replaces it.
    """
    change = Change()
    for node in nodes:
        known = snapshot.nodes.get(node.id)
        updated = node
        if known:
            updated = replace(
                node, eligible=known.eligible, drain=known.drain, lost_at=known.lost_at
            )
        if updated != known:
            _put_node(change, snapshot, updated, now)
            if known and updated.status not in ("down", "disconnected"):
                leaving = misfits(known, updated, snapshot.occupancy(node.id).allocations)
                change.put(*(replace(a, desired="stop", reason=NO_LONGER_FITS) for a in leaving))
                change.put(*disconnects.replacements(snapshot, leaving))
    return change


def set_status(snapshot: Snapshot, node_id: str, status: NodeStatus, now: float) -> Change:
    """A node that is said to be disconnected is down, unless an allocation asks to wait for it."""
    change, node = Change(), snapshot.node(node_id)
    if node.status != status:
        _put_node(change, snapshot, replace(node, status=status), now)
    return change


def set_eligibility(snapshot: Snapshot, node_id: str, eligible: bool) -> Change:
    node = snapshot.node(node_id)
    if eligible and node.drain:
        raise Refused(f'Node "{node.name}" cannot be made eligible while it drains.')
    return Change.of(replace(node, eligible=eligible)) if node.eligible != eligible else Change()


def drain(
    snapshot: Snapshot,
    node_id: str,
    now: float,
    deadline: float | None,
    ignore_system_jobs: bool = False,
) -> Change:
    """Move a node's work away, and stop what is left after `deadline` seconds, if one is given."""
    node = snapshot.node(node_id)
    started = Drain(now, None if deadline is None else now + max(deadline, 0), ignore_system_jobs)
    change = Change()
    _put_node(change, snapshot, replace(node, eligible=False, drain=started), now)
    return change


def cancel_drain(snapshot: Snapshot, node_id: str, mark_eligible: bool = True) -> Change:
    node = snapshot.node(node_id)
    return Change.of(replace(node, drain=None, eligible=mark_eligible or node.eligible))


def remove(snapshot: Snapshot, node_id: str, now: float) -> Change:
    change = Change(removed_nodes={snapshot.node(node_id).id})
    present = snapshot.occupancy(node_id).allocations
    change.put(*(lost(each, now) for each in present), *disconnects.replacements(snapshot, present))
    return change


def _put_node(change: Change, snapshot: Snapshot, node: Node, now: float) -> None:
    known = snapshot.nodes.get(node.id)
    if node.status != "down" and (known is None or known.status == node.status):
        change.put(node)
    elif node.status == "ready" and snapshot.policy.mode == "simulated":
        change.put(replace(node, lost_at=None))
        for allocation in snapshot.occupancy(node.id).allocations:
            if allocation.status == "unknown":  # no machine will say that it still runs
                change.absorb(disconnects.reconnect(snapshot, allocation))
    else:
        change.absorb(disconnects.await_or_lose(snapshot, node, now))
