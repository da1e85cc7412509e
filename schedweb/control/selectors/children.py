"""The jobs that a periodic or parameterized job has launched."""

from collections import Counter, defaultdict
from collections.abc import Container

from schedweb.domain.job import Job, JobKey
from schedweb.engine import Snapshot, job_status


def children_of(snapshot: Snapshot, parent: Job) -> list[JobKey]:
    """Leaves out those that an earlier job of the parent's name launched."""
    return [
        job.key
        for job in snapshot.jobs.values()
        if (job.namespace, job.parent_id) == parent.key and job.created_at >= parent.created_at
    ]


def child_statuses(snapshot: Snapshot, parents: Container[JobKey]) -> dict[JobKey, Counter[str]]:
    """For each parent, how many of its children are pending, running and dead."""
    statuses: dict[JobKey, Counter[str]] = defaultdict(Counter)
    for job in snapshot.jobs.values():
        if job.parent_id and (parent := JobKey(job.namespace, job.parent_id)) in parents:
            statuses[parent][job_status(snapshot, job.key)] += 1
    return statuses
