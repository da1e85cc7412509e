"""The open evaluations of the jobs that one write touches.

A job has at most one pending evaluation that is due at once, into which its triggers coalesce,
any number of delayed ones, and one that stands for its waiting work.
"""

import uuid
from collections.abc import Iterable

from schedweb.control.models import Evaluation
from schedweb.control.store import queries
from schedweb.domain.job import JobKey
from schedweb.domain.queue import WOKEN, Trigger
from schedweb.engine import Snapshot

SHARED_DELAY = 5.0  # delayed triggers this close together share an evaluation


class OpenEvaluations:
    """A write's working copy of pending and blocked evaluations. `save` stores those it changed."""

    def __init__(self, cluster_id: int, index: int, now: float) -> None:
        self._cluster_id, self._index, self._now = cluster_id, index, now
        self._by_job: dict[JobKey, list[Evaluation]] = {}
        self._touched: dict[str, Evaluation] = {}

    def __bool__(self) -> bool:
        return bool(self._touched)

    def load(self, keys: Iterable[JobKey]) -> None:
        """Read in one go what the other methods will need for these jobs."""
        new: dict[JobKey, list[Evaluation]] = {key: [] for key in keys if key not in self._by_job}
        for row in queries.open_evaluations(self._cluster_id, {key.id for key in new}):
            if row.key in new:
                new[row.key].append(row)
        self._by_job |= new

    def pending(self, key: JobKey, evaluation_id: str) -> Evaluation | None:
        return next(
            (e for e in self._with(key, "pending") if e.evaluation_id == evaluation_id), None
        )

    def request(self, trigger: Trigger, snapshot: Snapshot) -> Evaluation:
        """Return the evaluation that will answer the trigger.

        It is stamped even if nothing else about it changes: a worker that is deciding it this very
        moment sees the stamp, and decides again.
        """
        if trigger.due_at is not None:
            return self.touch(self._delayed(trigger, trigger.due_at, snapshot))
        woken = trigger.reason == WOKEN
        evaluation = next((e for e in self._with(trigger.job, "pending") if e.due_at is None), None)
        if evaluation:
            evaluation.priority = max(evaluation.priority, trigger.priority)
            if not woken and evaluation.trigger == WOKEN:
                # Clear the last retry's outcome, or the caller would read it as the new one.
                evaluation.trigger = trigger.reason
                evaluation.decided_at = evaluation.fits = None
            elif (evaluation.trigger, trigger.reason) == ("job-deregister", "job-register"):
                evaluation.trigger = trigger.reason  # the job is back, or another has its name
            if trigger.backoff_until is None:
                evaluation.backoff_until = None
        else:
            blocked = self._with(trigger.job, "blocked") if woken else []
            evaluation = blocked[0] if blocked else self.add(trigger, snapshot)
            evaluation.status, evaluation.priority = "pending", trigger.priority
            evaluation.backoff_until = trigger.backoff_until
        if woken and (waiting := snapshot.waiting.get(trigger.job)):
            evaluation.queued_at = min(evaluation.queued_at, waiting.since)
        return self.touch(evaluation)

    def follow_waiting(self, key: JobKey, snapshot: Snapshot) -> None:
        """Keep a blocked evaluation for the job for as long as it waits, and no longer."""
        waiting, blocked = snapshot.waiting.get(key), self._with(key, "blocked")
        if waiting is None:
            for evaluation in blocked:
                evaluation.status, evaluation.cause = "canceled", "Nothing waits any more."
                self.touch(evaluation)
            return
        if not blocked and any(e.trigger == WOKEN for e in self._with(key, "pending")):
            return  # its blocked evaluation has been woken already
        trigger = Trigger(key, WOKEN, waiting.priority)
        evaluation = self.touch(blocked[0] if blocked else self.add(trigger, snapshot))
        evaluation.status, evaluation.priority = "blocked", waiting.priority
        evaluation.queued_at = waiting.since
        if waiting.evaluation_id == evaluation.evaluation_id:
            return
        evaluation.previous_id, evaluation.decided_at = waiting.evaluation_id, None
        if attempt := self._touched.get(waiting.evaluation_id):
            attempt.blocked_id, evaluation.summary = evaluation.evaluation_id, attempt.summary
        elif not evaluation.summary:  # it takes over from a retry that failed
            evaluation.summary = next((e.summary for e in self._by_job[key] if e.summary), "")

    def add(self, trigger: Trigger, snapshot: Snapshot, evaluation_id: str = "") -> Evaluation:
        key, job = trigger.job, snapshot.jobs.get(trigger.job)
        evaluation = Evaluation(
            cluster_id=self._cluster_id,
            evaluation_id=evaluation_id or str(uuid.uuid4()),
            namespace=key.namespace,
            job_id=key.id,
            job_type="reservation" if key.is_reservation else job.type if job else "",
            priority=trigger.priority,
            trigger=trigger.reason,
            status="pending",
            create_index=self._index,
            created_at=self._now,
            queued_at=trigger.due_at or self._now,
            due_at=trigger.due_at,
        )
        self.load([key])
        self._by_job[key].append(evaluation)
        return self.touch(evaluation)

    def touch(self, evaluation: Evaluation) -> Evaluation:
        evaluation.modify_index, evaluation.modified_at = self._index, self._now
        self._touched[evaluation.evaluation_id] = evaluation
        return evaluation

    def save(self) -> None:
        queries.save_evaluations(list(self._touched.values()))

    def _delayed(self, trigger: Trigger, due_at: float, snapshot: Snapshot) -> Evaluation:
        for evaluation in self._with(trigger.job, "pending"):
            # Measured from the first due time, so that a stream of triggers cannot put it off.
            if evaluation.due_at is not None and abs(due_at - evaluation.queued_at) <= SHARED_DELAY:
                evaluation.due_at = max(evaluation.due_at, due_at)
                return evaluation
        return self.add(trigger, snapshot)

    def _with(self, key: JobKey, status: str) -> list[Evaluation]:
        return [evaluation for evaluation in self._by_job[key] if evaluation.status == status]
