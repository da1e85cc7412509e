"""A plan followed to its end: what later steps evict, and whether the evicted find a place."""

import time

from schedweb.advice.fork import Fork
from schedweb.advice.losses import Shortage, short_by_name, shortages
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
    note_evictions(snapshot, first, fork)


def note_evictions(before: Snapshot, first: Decision, fork: Fork) -> list[Shortage]:
    """Complete a dry run's record from a fork on which its rollout has ended.

    Returns the evicted work that found no other place, whoever evicted it.
    """
    own = (each for each in (first, *fork.decisions) if each.job == first.job)
    victims = {victim.id for decision in own for victim in decision.victims}
    evicted = {a.job for a in fork.history.values() if a.desired == "evict"}
    stranded = [each for each in shortages(before, fork) if each.key in evicted] if evicted else []
    first.record.later_victims = max(len(victims) - len(first.victims), 0)
    first.record.stranded = short_by_name(stranded)
    return stranded
