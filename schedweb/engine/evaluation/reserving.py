"""Placing a reservation's holds, as if they were the allocations of a job that runs nothing."""

from msgspec.structs import replace

from schedweb.domain.job import Constraint, Group, Job, Task
from schedweb.domain.operators import DISTINCT_HOSTS
from schedweb.domain.queue import WaitingGroup
from schedweb.domain.reservation import Hold, Reservation
from schedweb.engine.evaluation.decision import Decision, new_record, park
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.decision_context import DecisionContext
from schedweb.engine.placement.placer import Placer
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.record.entries import GroupRecord
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

GROUP = "reservation"


def stand_in(reservation: Reservation) -> Job:
    """The job that the reservation is placed as."""
    r = reservation
    task = Task(GROUP, driver="", cpu=r.cpu, memory=r.memory, devices=r.devices)
    apart = (Constraint(operator=DISTINCT_HOSTS),) if r.distinct_hosts else ()
    group = Group(GROUP, (task,), r.count, constraints=r.constraints + apart, disk=r.disk)
    namespace, name = r.key
    return Job(
        name, (group,), name, namespace, priority=r.priority, datacenters=r.datacenters, pool=r.pool
    )


def reservation_context(snapshot: Snapshot, reservation: Reservation) -> PlacementContext:
    job = stand_in(reservation)
    proposed = ProposedUsage(snapshot, job)
    for hold in reservation.holds:
        if hold.node_id in snapshot.nodes.row:
            proposed.allocation_counts.count(GROUP, snapshot.nodes.row[hold.node_id])
    return PlacementContext(proposed, job.groups[0])


def decide_reservation(
    snapshot: Snapshot, reservation: Reservation, decision_context: DecisionContext
) -> Decision:
    context = reservation_context(snapshot, reservation)
    group = GroupRecord(GROUP, wanted=reservation.count)
    placer = Placer(context, group, decision_context)
    holds: list[Hold] = []
    for index in range(reservation.count - reservation.missing, reservation.count):
        placed = placer.place(Request(index))
        if placed is None:
            break
        holds.append(Hold(placed.id, placed.node_id, placed.resources))

    after = reservation.holding((*reservation.holds, *holds))
    group.placed, group.unplaced = len(after.holds), after.missing
    group.updates.place = reservation.missing
    record = new_record(snapshot, context.job, [group], decision_context.now)
    change = (
        Change.of(replace(after, attempts=after.attempts + 1)) if reservation.missing else Change()
    )
    if after.missing:
        short = [WaitingGroup(GROUP, after.missing)]
        change.put(park(snapshot, record, short, decision_context, progressed=bool(holds)))
    elif reservation.key in snapshot.waiting:
        change.waiting[reservation.key] = None
    return Decision(reservation.key, change, record, decision_context.evaluation_id, [])
