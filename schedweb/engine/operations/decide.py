"""The one way in. The same snapshot, job, time and evaluation id give the same decision."""

import numpy as np
from msgspec.structs import replace

from schedweb.domain.job import Group, Job, JobKey
from schedweb.engine.evaluation import differences, gangs
from schedweb.engine.evaluation.attempt import Attempt
from schedweb.engine.evaluation.decision import Decision, new_record
from schedweb.engine.evaluation.reconcile.system import has_had_its_run
from schedweb.engine.evaluation.reserving import decide_reservation
from schedweb.engine.lifecycle.jobs import submit
from schedweb.engine.placement import caveats
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.decision_context import DecisionContext, PartSize
from schedweb.engine.placement.fit import passing, worth_waiting_for
from schedweb.engine.placement.placer import Placer
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.placement.rules import judge
from schedweb.engine.record.entries import Caveat, GroupRecord, Record
from schedweb.engine.state.arrays import ALL, Mask
from schedweb.engine.state.snapshot import Snapshot


def decide(
    snapshot: Snapshot,
    job: Job,
    now: float,
    evaluation_id: str = "",
    deadline: float | None = None,
    part_size: PartSize | None = None,
) -> Decision:
    """Decide for a version of a job that the snapshot has.

    `deadline` is a reading of `time.monotonic`, past which `OutOfTime` is raised. Given a
    `part_size`, it keeps what it has placed by then, or by that size, and its record `is_part`.
    A gang is never divided.
    """
    seed = (job.key, job.version, len(snapshot.allocations_of(job.key)), snapshot.policy.seed)
    part_size = None if job.gang else part_size
    decision_context = DecisionContext(now, seed, evaluation_id, deadline, part_size)
    if snapshot.policy.predicts_nomad:
        decision = _attempt(snapshot, differences.without_extensions(job), decision_context)
        decision.record.caveats += differences.caveats(snapshot, job, decision)
    else:
        decision = _attempt(snapshot, job, decision_context)
    decision.record.caveats += _caveats(snapshot, job, decision)
    return decision


def _attempt(snapshot: Snapshot, job: Job, decision_context: DecisionContext) -> Decision:
    if gangs.is_gathering(job):
        return gangs.decide_gang(snapshot, job, decision_context)
    gave_up = job.gang is not None and job.gang_state == "failed"
    decision = Attempt(
        snapshot, replace(job, stopped=True) if gave_up else job, decision_context
    ).run()
    decision.record.gave_up = gave_up
    decision.change.absorb(gangs.released(snapshot, job.key, "released"))
    return decision


def _caveats(snapshot: Snapshot, job: Job, decision: Decision) -> list[Caveat]:
    placing = {allocation.group for allocation in decision.placements}
    found = caveats.of_cluster(snapshot) if placing else []
    for group in (group for group in job.groups if group.name in placing):
        found += [replace(c, group=group.name) for c in caveats.of_group(snapshot, job, group)]
    return found


def evaluate(
    snapshot: Snapshot,
    key: JobKey,
    now: float,
    evaluation_id: str = "",
    deadline: float | None = None,
    part_size: PartSize | None = None,
) -> Decision:
    """Decide for whatever `key` names: a job, a reservation, or one of those that is gone."""
    reservation = snapshot.reservations.get(key.id) if key.is_reservation else None
    if reservation and not reservation.gang:
        seed = (key, reservation.attempts)
        return decide_reservation(
            snapshot, reservation, DecisionContext(now, seed, evaluation_id, deadline)
        )
    job = snapshot.jobs.get(key) or Job(key.id, (), namespace=key.namespace, stopped=True)
    return decide(snapshot, job, now, evaluation_id, deadline, part_size)


def plan(snapshot: Snapshot, job: Job, now: float, deadline: float | None = None) -> Decision:
    """A dry run: what submitting the job would do. A template is planned as one launch of it."""
    change = submit(snapshot, job, now)
    *_, submitted = change.jobs.values()
    launched = replace(submitted, periodic=None, parameterized=None)
    decision = decide(snapshot.apply(change), launched, now, deadline=deadline)
    decision.record.is_dry_run = True
    change.triggers.clear()
    if not submitted.is_template:
        change.absorb(decision.change)
    decision.change = change
    return decision


def check_all_nodes(snapshot: Snapshot, job: Job, now: float) -> Record:
    """Every node's verdict and rank for one more allocation of each group. Nothing is placed."""
    groups = [_check_group(snapshot, job, group, now) for group in job.groups]
    return new_record(snapshot, job, groups, now)


def _check_group(snapshot: Snapshot, job: Job, group: Group, now: float) -> GroupRecord:
    record = GroupRecord(group.name, group.count, line=group.lines.get(""))
    context = PlacementContext(ProposedUsage(snapshot, job), group)
    waiting = snapshot.waiting.get(job.key)
    for short in waiting.groups if waiting else ():
        if short.name == group.name:
            context.request = Request(short.index)
    if job.is_system:
        record.kept = _release_stuck(context)
    placer = Placer(context, record, DecisionContext(now, job.key))
    checks, own = placer.look(), context.own()
    record.placed = int(own.sum())
    open_to_it = np.ones(len(own), np.bool_)
    if job.is_system:
        record.covered = (own > 0) | _has_finished(snapshot, job, group)
        open_to_it = worth_waiting_for(checks) & ~record.covered
        record.placed = int(record.covered.sum())
        record.wanted = record.placed + int(open_to_it.sum()) if group.count else 0
    fitting = passing(checks) & open_to_it
    lacks_room = (open_to_it & ~fitting).any() if job.is_system else not fitting.any()
    if lacks_room and context.proposed.lift_placeholders():  # as an evaluation would
        record.checks = None
        checks = placer.look()
    settled = job.is_system and record.placed and not open_to_it.any()
    if not settled and not (passing(checks) & open_to_it).any():
        placer.record_failure(checks, among=open_to_it)
    record.unplaced = max(record.wanted - record.placed, 0)
    return record


def _release_stuck(context: PlacementContext) -> int:
    """Uncover the nodes whose older version runs on because the newest lacks room. Count them."""
    proposed, group = context.proposed, context.group
    outdated = {
        row: a
        for a in proposed.snapshot.allocations_of(context.job.key).values()
        if a.live and a.group == group.name and a.fingerprint != group.fingerprint
        if (row := proposed.row_of(a)) is not None
    }
    if not outdated:
        return 0
    for allocation in outdated.values():
        proposed.release(allocation)
    checks = judge(context, ALL)
    stuck = worth_waiting_for(checks) & ~passing(checks)
    for row, allocation in outdated.items():
        if not stuck[row]:
            proposed.add(allocation, row)
    return int(stuck[list(outdated)].sum())


def _has_finished(snapshot: Snapshot, job: Job, group: Group) -> Mask:
    """The nodes where a sysbatch group has had its run."""
    finished = np.zeros(len(snapshot.nodes), np.bool_)
    for a in snapshot.allocations_of(job.key).values() if job.is_batch else ():
        ran = a.group == group.name and a.is_current and has_had_its_run(a, group.fingerprint)
        if ran and a.node_id in snapshot.nodes.row:
            finished[snapshot.nodes.row[a.node_id]] = True
    return finished
