"""Nodes joining, changing, draining and leaving."""

from collections.abc import Iterable

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.node import Drain, Node, NodeStatus
from schedweb.domain.queue import Trigger
from schedweb.engine.evaluation.reconcile.steps import lost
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
        updated = replace(node, eligible=known.eligible, drain=known.drain) if known else node
        if updated != known:
            _put_node(change, snapshot, updated, now)
            if known and updated.status != "down":
                leaving = misfits(known, updated, snapshot.occupancy(node.id).allocations)
                change.put(*(replace(a, desired="stop", reason=NO_LONGER_FITS) for a in leaving))
                _ask_for_replacements(change, snapshot, leaving)
    return change


def set_status(snapshot: Snapshot, node_id: str, status: NodeStatus, now: float) -> Change:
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
    _lose_allocations(change, snapshot, node_id, now)
    return change


def _put_node(change: Change, snapshot: Snapshot, node: Node, now: float) -> None:
    if node.status == "down":
        node = replace(node, drain=None)  # nothing is left to move
        _lose_allocations(change, snapshot, node.id, now)
    change.put(node)


def _lose_allocations(change: Change, snapshot: Snapshot, node_id: str, now: float) -> None:
    allocations = snapshot.occupancy(node_id).allocations
    change.put(*(lost(allocation, now) for allocation in allocations))
    _ask_for_replacements(change, snapshot, allocations)


def _ask_for_replacements(
    change: Change, snapshot: Snapshot, allocations: Iterable[Allocation]
) -> None:
    for key in sorted({allocation.job for allocation in allocations if allocation.live}):
        job = snapshot.jobs.get(key)
        if job and job.type != "sysbatch":  # which would then start on every later node
            change.put(Trigger(key, "node-update", job.priority))
