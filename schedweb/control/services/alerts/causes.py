"""The parts of an alert that take decisions to work out: its cause, and the best fix."""

from collections.abc import Sequence
from contextlib import suppress

from schedweb.advice.origins.values import Origin
from schedweb.advice.origins.wording import origin_text
from schedweb.control import limits
from schedweb.control.models import Alert, Cluster, Role, User
from schedweb.control.selectors.causes import causes
from schedweb.control.selectors.evaluations import evaluation_latest
from schedweb.control.selectors.job_health import JobHealth, job_healths
from schedweb.control.selectors.shortfalls import shortfalls
from schedweb.control.services.fixes import evaluation_fixes
from schedweb.control.services.origins import origins_of
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey
from schedweb.explain.words import job_name, sentences

FIX_SECONDS = 5.0  # for which a search may hold a message back


def key_of(alert: Alert) -> JobKey:
    return JobKey(alert.namespace, alert.object)


def explain_jobs(cluster: Cluster, alerts: Sequence[Alert]) -> None:
    troubled = [(alert, health) for alert in alerts if (health := _troubled(cluster, alert))]
    found = causes(cluster, [health for _, health in troubled])
    origins = {}
    with suppress(limits.TooMany, limits.TooCostly):  # what it lacks today is still told
        origins = origins_of(
            cluster=cluster, user=None, keys=[each.job.key for _, each in troubled]
        )
    for (alert, health), trouble in zip(troubled, found, strict=True):
        alert.cause = trouble.cause
        if origin := origins.get(health.job.key):
            alert.cause = sentences(origin_text(origin), trouble.cause)
            alert.since = min(alert.since, origin.since)
            alert.group = job_name(origin.job) if _is_its_own(origin) else ""


def _is_its_own(origin: Origin) -> bool:
    """Whether only changes to the job made it short. Lost nodes and evictions hit many at once."""
    kinds = {link.kind for link in (*origin.changes, *origin.obstacles)}
    return bool(kinds) and kinds <= {"submitted", "scaled", "updated", "failed", "exited"}


def _troubled(cluster: Cluster, alert: Alert) -> JobHealth | None:
    """The alert's job, or the newest of its launches that is in trouble."""
    key, jobs = key_of(alert), snapshot_of(cluster).jobs
    keys = [key]
    if key not in jobs or jobs[key].is_template:
        keys = [k for k, job in jobs.items() if (job.namespace, job.parent_id) == key]
    troubled = (each for each in job_healths(cluster, keys) if each.is_troubled)
    return max(troubled, key=lambda each: each.job.submitted_at, default=None)


def explain_reservations(cluster: Cluster, alerts: Sequence[Alert]) -> None:
    by_key = {JobKey.of_reservation(alert.object): alert for alert in alerts}
    for key, shortfall in shortfalls(cluster, by_key).items():
        by_key[key].cause = shortfall.headline


def job_fix(cluster: Cluster, alert: Alert) -> str:
    health = _troubled(cluster, alert)
    return _best_fix(cluster, health.job.key) if health else ""


def reservation_fix(cluster: Cluster, alert: Alert) -> str:
    return _best_fix(cluster, JobKey.of_reservation(alert.object))


def _best_fix(cluster: Cluster, key: JobKey) -> str:
    evaluation = evaluation_latest(cluster, key)
    if evaluation is None:
        return ""
    viewer = User(role=Role.VIEWER)  # who is shown nothing of the job's text
    found = evaluation_fixes(
        cluster=cluster, user=viewer, evaluation=evaluation, seconds=FIX_SECONDS
    )
    if best := next(iter(found.fixes), None):
        return sentences(f"Best tried fix for {job_name(key)}: {best.summary}.", best.cost)
    if not found.complete:
        return f"No fix for {job_name(key)} was found within {FIX_SECONDS:g} s."
    return "" if found.fits or found.note else f"No tried fix places {job_name(key)}."
