"""Deciding again for one job, on a state that was or that might have been."""

from dataclasses import dataclass

from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.engine import Change, Counts, Decision, Snapshot, evaluate, group_counts


def lacking(counts: Counts) -> int:
    """How many allocations a group lacks, counting those of an update that wait for room."""
    return max(counts.wanted - counts.placed, counts.queued)


def missing(snapshot: Snapshot, key: JobKey) -> int:
    job = snapshot.jobs.get(key)
    if job is None or job.stopped:
        return 0
    return sum(map(lacking, group_counts(snapshot, job).values()))


@dataclass(frozen=True, slots=True)
class Trials:
    key: JobKey
    deadline: float | None

    def decide(self, snapshot: Snapshot, now: float) -> Decision:
        """A job that lacks room fails its deployment in time. That must not hide the room."""
        deployment = snapshot.deployments.get(self.key)
        if deployment and deployment.status == "failed" and self.key in snapshot.waiting:
            snapshot = snapshot.apply(Change.of(replace(deployment, status="running")))
        return evaluate(snapshot, self.key, now, deadline=self.deadline)

    def unplaced(self, snapshot: Snapshot, now: float) -> int:
        """How many it would still lack once the scheduler had done what it can."""
        return missing(snapshot.apply(self.decide(snapshot, now).change), self.key)
