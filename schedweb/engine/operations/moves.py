"""Moving one allocation to a chosen node."""

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.engine.evaluation.decision import Decision, new_record
from schedweb.engine.lifecycle import handovers
from schedweb.engine.lifecycle.allocations import live_allocation
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.decision_context import DecisionContext
from schedweb.engine.placement.placer import Placer
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.placement.rules import rule_of
from schedweb.engine.placement.volume_use import is_exclusive
from schedweb.engine.record.entries import GroupRecord, Updates
from schedweb.engine.state.snapshot import Snapshot


def decide_move(
    snapshot: Snapshot,
    key: JobKey,
    allocation_id: str,
    node_id: str,
    now: float,
    evaluation_id: str = "",
) -> Decision:
    """Replace an allocation by one on that node, if every rule allows it. Nobody is evicted.

    Where machines report, one that runs goes on running until its successor does: see `handovers`.
    """
    old, node = live_allocation(snapshot, key, allocation_id), snapshot.node(node_id)
    if reason := immobility(snapshot, old):
        raise Refused(f"{old.name} cannot move: {reason}.")
    if node_id == old.node_id:
        raise Refused(f"{old.name} is on {node.name} already.")

    context, row = successor_of(snapshot, old), snapshot.nodes.row[node_id]
    group = context.group
    record = GroupRecord(
        group.name, group.count, updates=Updates(migrate=1), line=group.lines.get("")
    )
    placer = Placer(context, record, DecisionContext(now, old.id, evaluation_id), old.deployment_id)
    if failed := [check for check in placer.look() if check.failed[row]]:
        reasons = "; ".join(rule_of(check).message(check, row) for check in failed)
        raise Refused(f"{old.name} cannot move to {node.name}: {reasons}.")
    new = placer.place_on(row, context.request)
    assert new is not None
    record.choices[0].decided_by = "moved"
    record.placed = min(int(context.own().sum()), group.count)

    change, succeeded = context.proposed.finish(), replace(old, next_id=new.id)
    waits = old.status == "running" and new.status != "running"
    waits &= not any(map(is_exclusive, group.csi_volumes))  # its successor could never mount it
    change.put(succeeded if waits else handovers.relieved(succeeded))
    whole = new_record(snapshot, context.job, [record], now)
    return Decision(key, change, whole, evaluation_id, [new])


def immobility(snapshot: Snapshot, allocation: Allocation) -> str:
    """Why a live allocation can go to no other node, or "" if it may."""
    job = snapshot.jobs.get(allocation.job)
    if job and job.is_system:
        return "a system job's allocations are tied to their nodes"
    if not job or job.stopped or allocation.version != job.version:
        return "it is about to be stopped or replaced"
    if allocation.next_id or handovers.awaiting(snapshot, allocation):
        return "it is moving already"
    return ""


def successor_of(snapshot: Snapshot, allocation: Allocation) -> PlacementContext:
    """What would take a mobile allocation's place, as if the allocation had gone."""
    job = snapshot.job(allocation.job)
    group, proposed = job.group(allocation.group), ProposedUsage(snapshot, job)
    assert group is not None
    proposed.release(allocation)
    context = PlacementContext(proposed, group)
    context.request = Request(
        allocation.index, allocation, allocation.canary, allocation.reschedules
    )
    return context
