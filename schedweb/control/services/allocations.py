"""Single allocations: what their machines report, and stopping or moving them by hand."""

import uuid

from schedweb.control import access
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Allocation, Cluster
from schedweb.control.selectors.allocations import allocation_get
from schedweb.control.write.transaction import (
    Outcome,
    PackedDecision,
    Write,
    cluster_write,
    perform,
)
from schedweb.domain.job import JobKey
from schedweb.domain.queue import Trigger
from schedweb.engine import Change, Decision, Snapshot, allocations, decide_move


def allocation_report(
    *,
    cluster: Cluster,
    user: Actor,
    allocation_id: str,
    status: allocations.Report,
    healthy: bool | None = None,
) -> Outcome:
    """A report about an allocation that has already ended changes nothing."""
    row = _find(cluster, user, Ability.REPORT, allocation_id)
    access.require_node(user, cluster, row.node_id)

    def report(snapshot: Snapshot, now: float) -> Change:
        if allocation_id not in snapshot.allocations_of(row.key):
            return Change()
        return allocations.report(snapshot, row.key, allocation_id, status, now, healthy)

    detail = f"{row.name}: {status}"
    return perform(cluster, user, report, "allocation.report", row.key, detail, Ability.REPORT)


def allocation_stop(*, cluster: Cluster, user: Actor, allocation_id: str) -> Outcome:
    """Its job then replaces it."""
    row = _find(cluster, user, Ability.OPERATE, allocation_id)

    def stop(snapshot: Snapshot, now: float) -> Change:
        return allocations.stop(snapshot, row.key, allocation_id)

    return perform(cluster, user, stop, "allocation.stop", row.key, row.name)


def allocations_move(*, cluster: Cluster, user: Actor, moves: list[tuple[str, str]]) -> Outcome:
    """Move each allocation, by its id, to a node, by its id: in this order, and all or none."""
    with cluster_write(cluster, user) as write:
        for allocation_id, node_id in moves:
            write_move(write, allocation_get(cluster, allocation_id).key, allocation_id, node_id)
    return write.outcome()


def write_move(write: Write, key: JobKey, allocation_id: str, node_id: str) -> Decision:
    """Each move is an evaluation of its own, whose record explains the new allocation."""
    snapshot, id = write.snapshot, str(uuid.uuid4())
    decision = decide_move(snapshot, key, allocation_id, node_id, write.now, id)
    evaluation = write.open_evaluations.add(
        Trigger(key, "alloc-move", decision.record.priority), snapshot, id
    )
    write.apply(decision.change, decision)
    write.conclude(evaluation, PackedDecision.of(decision))
    moved = f"{decision.placements[0].name} to {snapshot.node(node_id).name}"
    write.audit("allocation.move", key, moved)
    return decision


def _find(cluster: Cluster, user: Actor, ability: Ability, allocation_id: str) -> Allocation:
    if user:  # first, so that a refusal tells nothing of what exists
        access.require(
            user, Ability.READ_WORK if ability is Ability.REPORT else Ability.READ, cluster
        )
        access.require_somewhere(user, ability, cluster)
    return allocation_get(cluster, allocation_id)
