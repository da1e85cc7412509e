"""How a job stands."""

from collections import Counter
from typing import Literal, NamedTuple

from schedweb.domain.job import Job, JobKey
from schedweb.engine.snapshot import Snapshot


class Counts(NamedTuple):
    wanted: int
    running: int
    starting: int
    complete: int  # batch allocations that have finished
    failed: int  # and have not been replaced
    queued: int


def job_status(
    snapshot: Snapshot, key: JobKey, evaluating: bool = False
) -> Literal["pending", "running", "dead"]:
    """Nomad's word for it. `evaluating` says that the job has a pending evaluation."""
    job, allocations = snapshot.jobs.get(key), snapshot.allocations_of(key).values()
    if job is None or job.stopped or job.gang_state == "failed":
        return "running" if evaluating and any(a.live for a in allocations) else "dead"
    if job.is_template or job.type == "system" or any(a.live for a in allocations):
        return "running"
    will_return = any(a.reschedule_at is not None and not a.next_id for a in allocations)
    return "pending" if evaluating or will_return or key in snapshot.waiting else "dead"


def group_counts(snapshot: Snapshot, job: Job) -> dict[str, Counts]:
    own = snapshot.allocations_of(job.key).values()
    states = Counter((a.group, a.status) for a in own if a.desired == "run" and not a.retired)
    waiting = snapshot.waiting.get(job.key)
    queued = {group.name: group.count for group in waiting.groups} if waiting else {}
    counts = {}
    for group in job.groups:
        name = group.name
        running, starting = (
            states[name, "running"] + states[name, "unknown"],
            states[name, "pending"],
        )
        complete, failed = states[name, "complete"] * job.is_batch, states[name, "failed"]
        wanted = group.count
        if job.stopped or job.is_template:
            wanted = 0
        elif job.is_system:
            wanted = running + starting + states[name, "complete"] + failed + queued.get(name, 0)
        counts[name] = Counts(wanted, running, starting, complete, failed, queued.get(name, 0))
    return counts
