"""What would make a job, gang or reservation fit. Asking stores nothing."""

import time
from collections.abc import Callable
from math import inf

from schedweb.advice.fixes.fix import Fixes
from schedweb.advice.fixes.search import FITS, OUT_OF_TIME, find_fixes
from schedweb.advice.fork import Fork
from schedweb.control import access, limits
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.selectors.forks import resting_fork
from schedweb.domain.job import Job
from schedweb.engine import OutOfTime

_HALTED = {
    "paused": "Its deployment is paused, so no fix would place more. Resume it first.",
    "failed": "Its deployment has failed, so more room would place nothing. Submit a new version.",
}


def job_fixes(*, cluster: Cluster, user: Actor, job: Job, seconds: float = inf) -> Fixes:
    """For a job that the caller has handed in, and whose text they may therefore see.

    `seconds` can shorten the time that the search is given.
    """
    return _searched(cluster, user, lambda rest: find_fixes(rest, job), seconds)


def evaluation_fixes(*, cluster: Cluster, user: Actor, evaluation: Evaluation) -> Fixes:
    """For what an evaluation was about, on the cluster as it is today."""
    with_source = user is None or access.can_see_sources(user)
    return _searched(cluster, user, lambda rest: _for_evaluation(rest, evaluation, with_source))


def _searched(
    cluster: Cluster, user: Actor, search: Callable[[Fork], Fixes], seconds: float = inf
) -> Fixes:
    access.require(user, Ability.READ, cluster)
    with limits.advising(user) as deadline:
        try:
            return search(resting_fork(cluster, min(deadline, time.monotonic() + seconds)))
        except OutOfTime:
            return OUT_OF_TIME


def _for_evaluation(rest: Fork, evaluation: Evaluation, with_source: bool) -> Fixes:
    key, snapshot = evaluation.key, rest.snapshot
    if key.is_reservation:
        reservation = snapshot.reservations.get(key.id)
        if reservation is None or reservation.gang:
            return Fixes([], note="The reservation has ended since.")
        return find_fixes(rest, reservation, is_stored=True)
    job = snapshot.jobs.get(key)
    if job is None or job.stopped:
        return Fixes([], note="The job has been stopped since.")
    if evaluation.version not in (None, job.version):
        return Fixes([], note=f"The job has changed since, and is now at version {job.version}.")
    rollout = snapshot.deployments.get(key)
    is_halted = rollout and rollout.version == job.version and rollout.status in _HALTED
    if rollout and is_halted and key not in snapshot.waiting:
        return Fixes([], note=_HALTED[rollout.status])
    if not (key in snapshot.waiting or job.is_system or job.gang_state == "failed"):
        return FITS
    return find_fixes(rest, job, with_source=with_source, is_stored=True)
