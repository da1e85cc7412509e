"""Jobs: submitting, trying, scaling, stopping and launching them."""

from dataclasses import dataclass

from schedweb.advice.rollouts import follow_evictions
from schedweb.control import access, revisions
from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.questions import PLAN, deadline, question
from schedweb.control.selectors.drift import job_revision
from schedweb.control.selectors.jobs import job_version_get
from schedweb.control.store.snapshots import indexed_snapshot
from schedweb.control.write.transaction import Outcome, cluster_write, perform
from schedweb.domain.errors import Conflict
from schedweb.domain.job import Job, JobKey
from schedweb.engine import Change, Decision, Snapshot, jobs, plan
from schedweb.explain.fates import Fate, predicted_fates


@dataclass(frozen=True, slots=True)
class DryRun:
    decision: Decision
    current: Job | None  # the stored job that it would replace
    index: int
    fates: dict[str, Fate]  # of its victims, if they were asked for


@question(PLAN)
def job_plan(*, cluster: Cluster, user: Actor, job: Job, with_fates: bool = False) -> DryRun:
    """Decide as if the job were submitted. It stores nothing, so it works on a mirror."""
    access.require_namespace(cluster, job.namespace)
    current, now = indexed_snapshot(cluster), cluster.now
    snapshot = current.snapshot
    decision = plan(snapshot, job, now, deadline())
    follow_evictions(snapshot, job, decision)
    fates = predicted_fates(snapshot, decision, now) if with_fates else {}
    return DryRun(decision, snapshot.jobs.get(job.key), current.index, fates)


def job_submit(
    *,
    cluster: Cluster,
    user: Actor,
    job: Job,
    expected_version: int | None = None,
    revision: str | None = None,
) -> Outcome:
    """`expected_version` is the version that this must follow, or -1 if the job must be new.

    `revision` is the token of the `job_revision` that the caller read.
    """
    access.require_namespace(cluster, job.namespace)
    with cluster_write(cluster, user, namespace=job.namespace) as write:
        before = write.snapshot.jobs.get(job.key)
        _require_revision(job.key, before, revision)
        write.apply(jobs.submit(write.snapshot, job, write.now, expected_version))
        version = write.snapshot.job(job.key).version
        unchanged = ", unchanged" if before and before.version == version else ""
        write.audit("job.submit", job.key, f"version {version}{unchanged}")
    return write.outcome(job.key)


def job_scale(
    *, cluster: Cluster, user: Actor, key: JobKey, group: str, count: int, strict: bool = False
) -> Outcome:
    """With `strict`, refuse during a deployment, as Nomad does."""

    def scale(snapshot: Snapshot, now: float) -> Change:
        return jobs.scale(snapshot, key, group, count, now, strict)

    return perform(cluster, user, scale, "job.scale", key, f"{group} to {count}")


def job_stop(*, cluster: Cluster, user: Actor, key: JobKey) -> Outcome:
    return perform(cluster, user, lambda s, now: jobs.stop(s, key, now), "job.stop", key)


def job_purge(*, cluster: Cluster, user: Actor, key: JobKey) -> Outcome:
    return perform(cluster, user, lambda s, _: jobs.purge(s, key), "job.purge", key)


def job_revert(
    *,
    cluster: Cluster,
    user: Actor,
    key: JobKey,
    version: int,
    expected_version: int | None = None,
    revision: str | None = None,
) -> Outcome:
    def revert(snapshot: Snapshot, now: float) -> Change:
        newest = snapshot.job(key).version
        _require_revision(key, snapshot.job(key), revision)
        if expected_version not in (None, newest):
            raise Conflict(f'Job "{key.id}" is at version {newest}, not {expected_version}.')
        return jobs.revert(snapshot, job_version_get(cluster, key, version).value, now)

    return perform(cluster, user, revert, "job.revert", key, f"to version {version}")


def job_evaluate(
    *, cluster: Cluster, user: Actor, key: JobKey, force_reschedule: bool = False
) -> Outcome:
    def reevaluate(snapshot: Snapshot, now: float) -> Change:
        return jobs.reevaluate(snapshot, key, force_reschedule)

    detail = "rescheduling at once" if force_reschedule else ""
    return perform(cluster, user, reevaluate, "job.evaluate", key, detail)


def _require_revision(key: JobKey, current: Job | None, token: str | None) -> None:
    if token is None:
        return
    absent = job_revision(key, None).token
    if current is None and token == absent:
        return
    if current is None:
        raise Conflict(f'Job "{key.id}" does not exist any more.')
    if token == absent:
        raise Conflict(f'A job named "{key.id}" has been made meanwhile.')
    revisions.require(token, job_revision(key, current))
