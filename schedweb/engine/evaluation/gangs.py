"""A gang's first start: all of its allocations together, or none.

While it waits, the first gang in line holds what does fit as placeholders, so that a stream of
small jobs cannot starve it. Only the first holds any, so two can never deadlock on half each.
"""

import re
import zlib

from msgspec.structs import replace

from schedweb.domain.job import Job, JobKey
from schedweb.domain.queue import Waiting, WaitingGroup
from schedweb.domain.reservation import Hold, Reservation
from schedweb.engine.evaluation.attempt import Attempt
from schedweb.engine.evaluation.decision import Decision, park
from schedweb.engine.placement.decision_context import DecisionContext
from schedweb.engine.record.entries import GangRecord, NoEviction
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot


def is_gathering(job: Job) -> bool:
    starts = not (job.stopped or job.is_template or job.is_system)
    return starts and job.gang is not None and job.gang_state == "gathering"


def placeholders_of(snapshot: Snapshot, key: JobKey) -> Reservation | None:
    return snapshot.reservations.get(placeholders_name(key)) if snapshot.reservations else None


def released(snapshot: Snapshot, key: JobKey, reason: str) -> Change:
    """End a gang's placeholders, if it has any."""
    held = placeholders_of(snapshot, key)
    if held is None:
        return Change()
    phase = "succeeded" if reason == "used" else "failed"
    return Change.of(replace(held, holds=(), phase=phase, reason=reason))


def decide_gang(snapshot: Snapshot, job: Job, decision_context: DecisionContext) -> Decision:
    assert job.gang is not None
    own_room_freed = snapshot.apply(released(snapshot, job.key, "used"))
    decision = Attempt(own_room_freed, job, decision_context).run()
    if decision.record.fits:
        return _started(snapshot, job, decision)

    could_fit = Attempt(snapshot.emptied(), job, decision_context, evict=False).run().record.fits
    earlier, held = snapshot.waiting.get(job.key), placeholders_of(snapshot, job.key)
    ahead = _first_in_line(snapshot, job, earlier.since if earlier else decision_context.now)
    deadline = (earlier and earlier.gang_deadline) or decision_context.now + job.gang.timeout
    change, holds = released(snapshot, job.key, "released"), 0
    if could_fit and not ahead:
        # Whoever holds placeholders was first in line until this one came.
        others = (other.gang for other in own_room_freed.reservations.values() if other.gang)
        change = Change.combined(released(snapshot, other, "released") for other in others)
        cleared = own_room_freed.apply(change)
        if change:
            decision = Attempt(cleared, job, decision_context).run()
        if decision.record.fits:
            decision.change.absorb(change)
            return _started(snapshot, job, decision)
        deadline = deadline if held else decision_context.now + job.gang.timeout
        change.put(_hold_what_fits(cleared, job, decision_context, held, deadline))
        holds = len(change.reservations[placeholders_name(job.key)].holds)

    record = decision.record
    fit, total = len(decision.placements), sum(group.wanted for group in record.groups)
    record.gang = GangRecord(fit, total, holds, could_fit, deadline, ahead)
    for group in record.groups:
        if group.evictions:
            group.no_eviction = NoEviction("gang")
        group.placed, group.unplaced, group.choices, group.evictions = 0, group.wanted, [], []
    short = [WaitingGroup(group.name, group.wanted) for group in record.groups if group.wanted]
    gained = holds > (len(held.holds) if held else 0)
    waiting = park(snapshot, record, short, decision_context, progressed=gained)
    change.put(replace(waiting, gang_deadline=deadline, gang_could_fit=could_fit))
    return Decision(job.key, change, record, decision_context.evaluation_id, [])


def _started(snapshot: Snapshot, job: Job, decision: Decision) -> Decision:
    decision.change.absorb(released(snapshot, job.key, "used"))
    decision.change.put(replace(job, gang_state="started"))
    return decision


def _hold_what_fits(
    snapshot: Snapshot,
    job: Job,
    decision_context: DecisionContext,
    held: Reservation | None,
    deadline: float,
) -> Reservation:
    fitting = Attempt(snapshot, job, decision_context, evict=False).run().placements
    holds = tuple(Hold(a.id, a.node_id, a.resources) for a in fitting if not a.hold_id)
    largest = max(job.groups, key=lambda group: group.count)
    return Reservation(
        placeholders_name(job.key),
        cpu=sum(task.cpu for task in largest.tasks),
        memory=sum(task.memory for task in largest.tasks),
        count=sum(group.count for group in job.groups),
        datacenters=job.datacenters,
        pool=job.pool,
        priority=job.priority,
        expires_at=deadline,
        gang=job.key,
        created_at=held.created_at if held else decision_context.now,
        holds=holds,
    )


def _first_in_line(snapshot: Snapshot, job: Job, since: float) -> JobKey | None:
    """The gang that is ahead of this one, if any: by priority, then by time spent waiting."""

    def place(entry: Waiting) -> tuple[int, float, JobKey]:
        return -entry.priority, entry.since, entry.job

    others = [w for w in snapshot.waiting.values() if w.gang_could_fit and w.job != job.key]
    first = min(others, key=place, default=None)
    return first.job if first and place(first) < (-job.priority, since, job.key) else None


def placeholders_name(key: JobKey) -> str:
    if key.is_anonymous:
        return key.id
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", key.id)[:48]
    return f"gang-{readable}-{zlib.crc32(repr(tuple(key)).encode()):08x}"
