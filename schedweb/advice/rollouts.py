"""Evictions in the later steps of a planned rollout."""

import time

from schedweb.advice.fork import Fork
from schedweb.advice.what_if.changes import submission
from schedweb.domain.job import Job
from schedweb.engine import Change, Decision, OutOfTime, Snapshot

SECONDS = 1.0  # short, because the editor plans after every keystroke


def later_victims(
    snapshot: Snapshot, job: Job, first: Decision, seconds: float = SECONDS
) -> int | None:
    """How many allocations the job evicts after that dry run. None if time ran out."""
    rolls = any(group.outdated > group.updates.destructive for group in first.record.groups)
    highest = job.priority - snapshot.policy.priority_gap
    may_evict = job.type in snapshot.policy.preempt
    if not (rolls and may_evict and any(j.priority <= highest for j in snapshot.jobs.values())):
        return 0
    fork = Fork(snapshot, first.record.decided_at, time.monotonic() + seconds)
    try:
        fork.apply(Change(policy=snapshot.policy.simulated()))
        fork.apply(submission(fork, job))
        fork.finish(promote=[job.key])
    except OutOfTime:
        return None
    victims = sum(len(each.victims) for each in fork.decisions if each.job == job.key)
    return max(victims - len(first.victims), 0)
