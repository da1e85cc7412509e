"""One job submitted to a copy of the cluster, and followed to the end of its rollout."""

from collections.abc import Collection
from dataclasses import dataclass

from schedweb.advice.fork import Fork
from schedweb.advice.losses import Shortage
from schedweb.advice.rollouts import note_evictions
from schedweb.advice.what_if.changes import submission
from schedweb.domain.job import Job, JobKey
from schedweb.engine import Decision, plan
from schedweb.engine.record.entries import Record
from schedweb.explain.fates import Fates, fates_in


@dataclass(frozen=True)
class Turn:
    """`fork` has all that followed from the job. `after` is where the next job starts.

    They differ for a periodic or parameterized job, whose launch is tried and then left out.
    """

    job: Job
    before: Fork
    first: Decision
    fork: Fork
    after: Fork
    stranded: list[Shortage]

    @property
    def last_record(self) -> Record:
        return self.fork.last_record(self.job.key) or self.first.record

    @property
    def stalled(self) -> Record | None:
        """A later step of the rollout that fell short, though the first fits."""
        waits = self.job.key in self.fork.snapshot.waiting
        return self.last_record if self.first.record.fits and waits else None

    @property
    def fates(self) -> Fates:
        return fates_in(self.fork, self.first)

    @property
    def not_known(self) -> list[str]:
        """Where its victims go is part of the answer, so doubts about that count too."""
        evicts = self.first.victims or self.first.record.later_victims
        return list(dict.fromkeys(self.first.record.not_known + self.fork.not_known * bool(evicts)))


def take_turn(before: Fork, job: Job, promote: Collection[JobKey] = ()) -> Turn:
    """The canaries of the jobs in `promote` are promoted. Raises Refused."""
    fork = after = before.branch()
    first = plan(fork.snapshot, job, fork.now, fork.deadline)
    after.apply(first.change)
    if job.is_template:
        fork = before.branch()
        fork.apply(submission(fork, job))
    fork.finish(promote=promote)
    known = first.record.caveats
    for decision in fork.decisions:
        if decision.job == job.key:
            known += [caveat for caveat in decision.record.caveats if caveat not in known]
    return Turn(job, before, first, fork, after, note_evictions(before.snapshot, first, fork))
