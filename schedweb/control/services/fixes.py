"""What would make a job, gang or reservation fit. Asking stores nothing."""

from collections.abc import Callable
from math import inf

from schedweb.advice.fixes.fix import Fixes
from schedweb.advice.fixes.search import FITS, OUT_OF_TIME, find_fixes, find_fixes_after_halt
from schedweb.advice.fork import Fork
from schedweb.control import access
from schedweb.control.access import Actor
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.questions import ADVICE, question
from schedweb.control.selectors.evaluations import evaluation_latest
from schedweb.control.selectors.forks import resting_fork
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import Job
from schedweb.engine import OutOfTime, Snapshot, disagreement, group_counts

_DISAGREE = (
    "We disagree with Nomad: schedweb finds room, so it cannot tell which change would help."
    " Go by Nomad's reason:"
)


@question(ADVICE)
def job_fixes(*, cluster: Cluster, user: Actor, job: Job, seconds: float = inf) -> Fixes:
    """For a job that the caller has handed in, and whose text they may therefore see.

    `seconds` can shorten the time that the search is given.
    """
    access.require_namespace(cluster, job.namespace)
    return _searched(cluster, lambda rest: find_fixes(rest, job), seconds)


@question(ADVICE)
def evaluation_fixes(
    *, cluster: Cluster, user: Actor, evaluation: Evaluation, seconds: float = inf
) -> Fixes:
    """For what an evaluation was about, on the cluster as it is today."""
    with_source = user is None or access.can_see_sources(user, cluster, evaluation.namespace)
    return _searched(
        cluster, lambda rest: _for_evaluation(cluster, rest, evaluation, with_source), seconds
    )


def _searched(cluster: Cluster, search: Callable[[Fork], Fixes], seconds: float = inf) -> Fixes:
    try:
        return search(resting_fork(cluster, seconds))
    except OutOfTime:
        return OUT_OF_TIME


def _for_evaluation(
    cluster: Cluster, rest: Fork, evaluation: Evaluation, with_source: bool
) -> Fixes:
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
    actual = snapshot_of(cluster)
    if refusal := disagreement(actual, key):
        return Fixes([], note=f"{_DISAGREE} {'; '.join(refusal.reasons.values())}.")
    rollout = snapshot.deployments.get(key)
    if rollout and rollout.version == job.version and rollout.status in ("failed", "paused"):
        if key in snapshot.waiting or _is_short(snapshot, job) or not evaluation.fits:
            return find_fixes_after_halt(rest, job, with_source=with_source)
        return Fixes(
            [], note=f"It has all its allocations, but its deployment is {rollout.status}."
        )
    found = FITS
    if key in snapshot.waiting or job.is_system or job.gang_state == "failed":
        found = find_fixes(rest, job, with_source=with_source, is_stored=True)
    latest = evaluation_latest(cluster, key) if found.fits and cluster.is_mirror else None
    if latest and not latest.fits:
        return Fixes([], note=f"It is short, but not for lack of room. {latest.summary}")
    return found


def _is_short(snapshot: Snapshot, job: Job) -> bool:
    return any(each.placed < each.wanted for each in group_counts(snapshot, job).values())
