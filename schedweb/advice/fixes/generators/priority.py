"""Raising the priority until the job may evict, or take the room of a waiting gang."""

from collections.abc import Iterator

from msgspec.structs import replace

from schedweb.advice.fixes.candidates import Adjustment, CandidateFix
from schedweb.advice.fixes.edits import Edit, Place
from schedweb.advice.fixes.trials import Trial
from schedweb.engine import queries


def raise_priority(trial: Trial) -> Iterator[CandidateFix]:
    snapshot, asked = trial.fork.snapshot, trial.asked
    if asked.key.is_reservation:
        return
    highest = snapshot.policy.max_priority
    gangs = (r for r in snapshot.reservations.values() if r.gang not in (None, asked.key))
    thresholds = {gang.priority + 1 for gang in gangs}
    if trial.may_evict:
        others = (job for key, job in snapshot.jobs.items() if key != asked.key)
        thresholds |= {job.priority + snapshot.policy.priority_gap for job in others}

    def edit(priority: int) -> Edit:
        return Edit(
            kind="priority",
            words=f"priority = {priority}",
            cost=f"Up from {asked.priority}.",
            weight=0.3 + (priority - asked.priority) / highest,
            place=Place(),
            line=asked.lines.get("priority"),
            in_text=lambda text: text.set((), "priority", priority),
            in_job=lambda job: Place().changed(job, lambda j: replace(j, priority=priority)),
        )

    if within_reach := [each for each in thresholds if asked.priority < each <= highest]:
        adjustment = Adjustment(asked.priority, max(within_reach), edit, min(within_reach))
        yield CandidateFix([adjustment], queries.is_shortage)
