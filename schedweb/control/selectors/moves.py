"""The jobs that moves might help, found without planning any moves."""

from typing import NamedTuple

from schedweb.advice.backlog import lacking
from schedweb.advice.moves.bounds import obstacle
from schedweb.advice.moves.spreads import has_spread, misplaced
from schedweb.domain.job import JobKey
from schedweb.engine import Snapshot


class WaitingJob(NamedTuple):
    key: JobKey
    lacks: int
    obstacle: str  # empty if enough is free in total


class UnbalancedJob(NamedTuple):
    key: JobKey
    misplaced: int


def waiting_jobs(snapshot: Snapshot) -> list[WaitingJob]:
    found = (
        WaitingJob(key, lacking(snapshot, key).total(), obstacle(snapshot, key))
        for key in snapshot.waiting
    )
    return sorted(found, key=lambda each: (bool(each.obstacle), each.key))


def moves_might_help(snapshot: Snapshot, key: JobKey) -> bool:
    return not obstacle(snapshot, key)


def unbalanced_jobs(snapshot: Snapshot) -> list[UnbalancedJob]:
    """Of the jobs that have a spread block, the worst first."""
    found = (
        UnbalancedJob(job.key, misplaced(snapshot, job))
        for job in snapshot.jobs.values()
        if has_spread(job) and not job.stopped
    )
    return sorted((each for each in found if each.misplaced), key=lambda e: (-e.misplaced, e.key))
