"""Deciding a run of evaluations, each on the result of the last, and committing them together."""

import dataclasses
import logging
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from django.conf import settings
from django.db import transaction
from msgspec.structs import replace

from schedweb.control import clock
from schedweb.control.models import Evaluation
from schedweb.control.store import totals
from schedweb.control.store.history import event_evaluation, storable
from schedweb.control.store.queries import Due
from schedweb.control.store.snapshots import Indexed
from schedweb.control.write.transaction import PackedDecision, Write
from schedweb.domain.queue import FOLLOW_UP, PART, SWEEP_INTERVAL, WOKEN, Trigger
from schedweb.engine import (
    Applied,
    Change,
    Decision,
    OutOfTime,
    PartSize,
    Snapshot,
    apply_with_effects,
    evaluate,
    first_in_turn,
    rebase,
)
from schedweb.explain.events.decisions import failed_scheduling

BATCH_SECONDS = 0.05  # how long a finished decision may wait for others to share its commit
MAX_STARTS = 3
FIRST_RETRY_SECONDS = 10.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Decided:
    """A decision that is not yet committed, with the snapshot that it was made on."""

    due: Due
    index: int  # the last write that the decision knew of
    decided_on: Snapshot
    packed_decision: PackedDecision
    applied: Applied


@dataclass(frozen=True, slots=True)
class Failed:
    """An evaluation that crashed or ran out of time."""

    due: Due
    index: int
    cause: str
    ran_out_of_time: bool = False


Attempt = Decided | Failed


def decide_batch(
    cluster_name: str, start: Indexed, queue: Sequence[Due], part_size: PartSize
) -> list[Attempt]:
    """Decide from the head of the queue, for as long as that keeps its order and is quick."""
    attempts: list[Attempt] = []
    snapshot, until, woken_priority = start.snapshot, time.monotonic() + BATCH_SECONDS, -1
    rest = list(queue)
    while rest:
        due = rest.pop(_next_position(snapshot, rest))
        # The rest must wait for a newer snapshot, or behind newly woken work of higher priority.
        if due.asked_index > start.index or due.priority <= woken_priority:
            break
        log.debug("Deciding.", extra=_about(cluster_name, due))
        attempt = _decide(cluster_name, start.index, snapshot, due, part_size)
        log.debug("Decided.", extra=_about(cluster_name, due))
        attempts.append(attempt)
        if isinstance(attempt, Decided):
            if attempt.packed_decision.decision.record.is_part:
                break  # the rest of it is still at the head of the queue
            snapshot = attempt.applied.snapshot
            woken = (t.priority for t in attempt.applied.change.triggers if t.due_at is None)
            woken_priority = max([woken_priority, *woken])
        if time.monotonic() > until:
            break
    return attempts


def _next_position(snapshot: Snapshot, queue: Sequence[Due]) -> int:
    if not snapshot.policy.shares_fairly:
        return 0
    peers = takewhile(lambda due: due.priority == queue[0].priority, queue)
    return first_in_turn(snapshot, [due.key for due in peers])


def commit_batch(write: Write, attempts: Sequence[Attempt]) -> bool:
    """Take every attempt that still holds, and say whether all did. The rest stay pending."""
    write.open_evaluations.load(attempt.due.key for attempt in attempts)
    return all([_commit(write, attempt) for attempt in attempts])  # noqa: C419 (each must run)


def crash_cause(error: Exception) -> str:
    return f"The scheduler crashed: {type(error).__name__}: {error}"[:1000]


def _decide(
    cluster_name: str, index: int, snapshot: Snapshot, due: Due, part_size: PartSize
) -> Attempt:
    if due.starts > MAX_STARTS:
        return Failed(
            due, index, f"A worker died each of the {MAX_STARTS} times that it was tried."
        )
    now, started = clock.now(), time.monotonic()
    deadline = started + settings.EVALUATION_SECONDS
    try:
        decision = evaluate(snapshot, due.key, now, due.evaluation_id, deadline, part_size)
        if decision.record.is_part:
            decision.move_to(str(uuid.uuid4()))
        packed_decision = PackedDecision.of(decision, time.monotonic() - started)
        return Decided(
            due,
            index,
            snapshot,
            packed_decision,
            apply_with_effects(snapshot, decision.change, now),
        )
    except OutOfTime:
        cause = f"It was not decided within the limit of {settings.EVALUATION_SECONDS:g} seconds."
        return Failed(due, index, cause, ran_out_of_time=True)
    except Exception as error:
        log.exception("An evaluation crashed.", extra=_about(cluster_name, due))
        return Failed(due, index, crash_cause(error))


def _commit(write: Write, attempt: Attempt) -> bool:
    evaluation = write.open_evaluations.pending(attempt.due.key, attempt.due.evaluation_id)
    if evaluation is None:
        return True
    if evaluation.modify_index > attempt.index:  # a trigger came in while it was being decided
        return False
    if isinstance(attempt, Failed):
        _fail(write, evaluation, attempt.cause)
        if attempt.ran_out_of_time:
            _follow_up(write, evaluation)
    elif concluded := _conclude(write, evaluation, attempt):
        evaluation = concluded
    else:
        return False
    totals.count(write.cluster, evaluation)
    log.debug("Committing.", extra=_about(write.cluster.name, attempt.due))
    outcome = {"status": evaluation.status, "seconds": round(evaluation.seconds or 0, 4)}
    level = logging.WARNING if evaluation.status == "failed" else logging.INFO
    about = _about(write.cluster.name, attempt.due) | outcome
    words = evaluation.cause or evaluation.summary
    transaction.on_commit(partial(log.log, level, "%s", words, extra=about))
    return True


def _conclude(write: Write, evaluation: Evaluation, attempt: Decided) -> Evaluation | None:
    """Return the evaluation that now has the decision, or None if that does not hold any more."""
    decision, before = attempt.packed_decision.decision, write.snapshot
    repeated = _repeated_evaluation(write, evaluation, decision)
    # A blocked evaluation's record is replaced at its next retry, so no event may link to it.
    for_events = dataclasses.replace(decision, evaluation_id=repeated) if repeated else decision
    if before is attempt.decided_on:
        write.accept(attempt.applied, for_events)
    elif (change := rebase(decision, attempt.decided_on, before)) is not None:
        write.apply(change, for_events)
    else:
        return None
    if decision.record.is_part:
        return _conclude_part(write, evaluation, attempt.packed_decision)
    write.conclude(evaluation, attempt.packed_decision)
    if repeated and decision.job in write.snapshot.waiting:
        evaluation.status = "blocked"  # so that retries with the same result add no rows
    return evaluation


def _conclude_part(write: Write, asked: Evaluation, packed_decision: PackedDecision) -> Evaluation:
    """`asked` stays pending, so that whoever waits for it waits for all of the work."""
    trigger, decision = Trigger(asked.key, PART, asked.priority), packed_decision.decision
    part = write.open_evaluations.add(trigger, write.snapshot, decision.evaluation_id)
    write.conclude(part, packed_decision)
    asked.wanted, asked.placed, asked.starts = part.wanted, part.placed, 0
    write.open_evaluations.touch(asked)
    return part


def _repeated_evaluation(write: Write, evaluation: Evaluation, decision: Decision) -> str:
    """For a retry that placed nothing, the id of an earlier evaluation that said the same."""
    if evaluation.trigger != WOKEN or _took_room(write.snapshot, decision.change):
        return ""
    return event_evaluation(write.cluster.pk, failed_scheduling(decision))


def _took_room(before: Snapshot, change: Change) -> bool:
    """If so, things now point at this evaluation, and its record must never be replaced."""
    return bool(change.allocations) or any(
        new.holds != (old.holds if (old := before.reservations.get(name)) else ())
        for name, new in change.reservations.items()
    )


def _fail(write: Write, evaluation: Evaluation, cause: str) -> None:
    evaluation.status, evaluation.cause = "failed", storable(cause)
    evaluation.decided_at = evaluation.fits = None
    write.open_evaluations.touch(evaluation)
    if waiting := write.snapshot.waiting.get(evaluation.key):
        # It goes on waiting, and this counts as its try, so that the next is not at once.
        tried = replace(waiting, tried_at=write.now, fruitless=waiting.fruitless + 1)
        write.apply(Change.of(tried))


def _follow_up(write: Write, failed: Evaluation) -> None:
    """A busy machine may be to blame, so try again, each time twice as late as the last.

    A retry that has committed a part starts again from the shortest delay.
    """
    is_in_vain = failed.trigger == FOLLOW_UP and not failed.placed
    waited = failed.queued_at - failed.created_at if is_in_vain else 0
    delay = min(max(2 * waited, FIRST_RETRY_SECONDS), SWEEP_INTERVAL)
    write.apply(Change.of(Trigger(failed.key, FOLLOW_UP, failed.priority, write.now + delay)))


def _about(cluster_name: str, due: Due) -> dict[str, object]:
    return {"cluster": cluster_name, "evaluation": due.evaluation_id, "job": due.key.id}
