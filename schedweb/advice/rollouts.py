"""A plan followed to its end: what later steps evict, and whether the evicted find a place."""

import time

from schedweb.advice.fork import Fork
from schedweb.advice.losses import Shortage, shortages
from schedweb.advice.what_if.changes import submission
from schedweb.domain.job import Job
from schedweb.engine import Change, Decision, OutOfTime, Snapshot

SECONDS = 1.0  # short, because the editor plans after every keystroke


def follow_evictions(
    snapshot: Snapshot, job: Job, first: Decision, seconds: float = SECONDS
) -> None:
    """Complete a dry run's record with `later_victims` and `stranded`."""
    record = first.record
    rolls = any(group.outdated > group.updates.destructive for group in record.groups)
    highest = job.priority - snapshot.policy.priority_gap
    may_evict = job.type in snapshot.policy.preempt
    evicts_later = (
        rolls and may_evict and any(j.priority <= highest for j in snapshot.jobs.values())
    )
    if not (first.victims or evicts_later):
        return
    fork = Fork(snapshot, record.decided_at, time.monotonic() + seconds)
    try:
        fork.apply(Change(policy=snapshot.policy.simulated()))
        fork.apply(submission(fork, job))
        fork.finish(promote=[job.key])
    except OutOfTime:
        record.later_victims, record.stranded = None if evicts_later else 0, None
        return
    victims = sum(len(each.victims) for each in fork.decisions if each.job == job.key)
    record.later_victims = max(victims - len(first.victims), 0)
    record.stranded = {each.name: each.short for each in stranded_by_eviction(snapshot, fork)}


def stranded_by_eviction(before: Snapshot, fork: Fork) -> list[Shortage]:
    """The evicted work that found no other place, including what the evicted evict in turn."""
    evicted = {a.job for a in fork.history.values() if a.desired == "evict"}
    return [each for each in shortages(before, fork) if each.key in evicted] if evicted else []
