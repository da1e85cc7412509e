"""A job's status, and the counts of its allocations."""

from collections import Counter
from typing import Literal, NamedTuple

from schedweb.domain.job import Job, JobKey
from schedweb.engine.state.snapshot import Snapshot


class Counts(NamedTuple):
    """How many allocations one group has in each state."""

    wanted: int
    running: int
    starting: int
    complete: int  # batch allocations that have finished
    failed: int  # and have not been replaced
    queued: int
    placed: int  # of those wanted. A canary beside the old ones is not among them
    canaries: int  # that run or are starting, and await promotion
    evicted: int  # and have not been replaced
    exited: int  # a system job's that ended by themselves, and have not been replaced
    unknown: int  # on a silent node, and not replaced


def job_status(
    snapshot: Snapshot, key: JobKey, evaluating: bool = False
) -> Literal["pending", "running", "dead"]:
    """The status as Nomad names it. `evaluating` says that the job has a pending evaluation."""
    job, allocations = snapshot.jobs.get(key), snapshot.allocations_of(key).values()
    if job is None or job.stopped or job.gang_state == "failed":
        return "running" if evaluating and any(a.live for a in allocations) else "dead"
    if job.is_template or job.type == "system" or any(a.live for a in allocations):
        return "running"
    will_return = any(a.reschedule_at is not None and not a.next_id for a in allocations)
    return "pending" if evaluating or will_return or key in snapshot.waiting else "dead"


def group_counts(snapshot: Snapshot, job: Job) -> dict[str, Counts]:
    own = [a for a in snapshot.allocations_of(job.key).values() if not a.retired]
    states = Counter((a.group, a.status) for a in own if a.desired == "run")
    canaries = Counter(a.group for a in own if a.canary and a.is_serving)
    unknown = Counter(a.group for a in own if a.live and a.status == "unknown" and not a.next_id)
    evicted = Counter(a.group for a in own if a.desired == "evict" and not a.next_id)
    exited = Counter(a.group for a in own if a.has_exited)
    drained = Counter(a.group for a in own if a.is_drained_batch and a.version == job.version)
    waiting = snapshot.waiting[job.key].groups if job.key in snapshot.waiting else ()
    queued = Counter({group.name: group.count for group in waiting})
    still_running = Counter({group.name: group.still_running for group in waiting})
    counts = {}
    for group in job.groups:
        name = group.name
        running = states[name, "running"]
        starting, failed = states[name, "pending"], states[name, "failed"]
        complete = states[name, "complete"] * job.is_batch
        wanted = group.count
        if job.stopped or job.is_template:
            wanted = 0
        elif job.is_system:
            nodes_without_one = queued[name] - still_running[name]
            wanted = running + starting + states[name, "complete"] + failed + nodes_without_one
            wanted += unknown[name]
        if job.finished:  # Nomad may have collected the allocations that ran
            complete = max(complete, wanted - running - starting - failed - drained[name])
        extra = 0 if job.is_system else canaries[name]  # a system canary takes the old one's place
        counts[name] = Counts(
            wanted=wanted,
            running=running,
            starting=starting,
            complete=complete,
            failed=failed,
            queued=queued[name],
            placed=min(running + starting + complete - extra, wanted),
            canaries=canaries[name],
            evicted=evicted[name],
            exited=exited[name],
            unknown=unknown[name],
        )
    return counts
