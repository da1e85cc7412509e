"""Every kind of alert. A new one is a function that finds it, and an entry in `KINDS`."""

from collections.abc import Iterator

from schedweb.advice.selection import target_of
from schedweb.control.models import Alert, Sweep
from schedweb.control.selectors.job_health import JobHealth
from schedweb.control.selectors.shortfalls import short_evaluations
from schedweb.control.services.alerts import causes
from schedweb.control.services.alerts.findings import Finding, Kind, Look
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import JobKey
from schedweb.domain.namespace import resource_amount
from schedweb.engine import disagreement, shares
from schedweb.explain.words import count, job_name, listing, moment, sentence, sentences


def short_jobs(look: Look) -> Iterator[Finding]:
    """Launches count for their parent, or a job that fails each minute would alert each minute."""
    short = [each for each in look.jobs.values() if each.is_troubled and _lacks_any(each)]
    if short and look.mirror and look.mirror.warnings:
        # A job that was not read in full only looks short, and has no such explanation.
        known = {row.key for row in short_evaluations(look.cluster)}
        known |= {causes.key_of(each) for each in _open(look, "job-short")}
        short = [each for each in short if {each.job.key, _owner(each)} & known]
    completed: dict[JobKey, float] = {}
    for each in look.jobs.values():
        if each.condition == "complete":
            completed[_owner(each)] = max(completed.get(_owner(each), 0), each.job.submitted_at)
    newest: dict[JobKey, JobHealth] = {}
    for each in sorted(short, key=lambda each: each.job.submitted_at):
        owner = look.jobs.get(key := _owner(each))
        is_outdated = completed.get(key, 0) > each.job.submitted_at
        if not (each.condition == "failed" and (is_outdated or not owner or owner.job.stopped)):
            newest[key] = each
    for alert in _open(look, "job-short"):  # what a pending evaluation will bring is not known
        health = look.jobs.get(key := causes.key_of(alert))
        if health and health.condition == "scheduling" and key not in newest:
            yield _as_it_was(alert)
        elif health and key in newest and _may_be_whole(health):
            del newest[key]
            yield _as_it_was(alert)
    for key, each in newest.items():
        state = "has failed, with" if each.condition == "failed" else "has"
        waiting = each.summary.waiting
        yield Finding(
            key.id,
            f"{job_name(each.job.key)} {state} {_tally(each)}.",
            look.path("job-why", each.job.key),
            waiting.since if waiting else None,
            key.namespace,
            each.job.priority,
        )


def _lacks_any(health: JobHealth) -> bool:
    """A whole job whose deployment failed is degraded too, and has an alert of another kind."""
    summary = health.summary
    return health.condition != "degraded" or summary.placed < summary.wanted or summary.queued > 0


def _may_be_whole(health: JobHealth) -> bool:
    """Once it is scaled down to what it has, it counts as waiting until its evaluation has run."""
    summary = health.summary
    return summary.evaluating and summary.placed >= summary.wanted and not health.job.is_template


def _owner(health: JobHealth) -> JobKey:
    return JobKey(health.job.namespace, health.job.parent_id or health.job.id)


def _tally(health: JobHealth) -> str:
    summary = health.summary
    if not summary.wanted:
        return "no node to run on"
    tally = f"{summary.placed:,} of {count(summary.wanted, 'allocation')}"
    if summary.canaries and summary.placed < summary.wanted and not health.job.is_system:
        canaries = "1 canary" if summary.canaries == 1 else f"{summary.canaries:,} canaries"
        return f"{tally}, and {canaries} on trial"
    is_updating = summary.queued and summary.placed == summary.wanted
    return f"{tally}, but no place for {summary.queued:,} new" if is_updating else tally


def _job_now(look: Look, alert: Alert) -> str:
    key = causes.key_of(alert)
    name, health = job_name(key), look.jobs.get(key)
    if health is None or health.job.stopped:
        return f"{name} was {'stopped' if health else 'removed'}."
    if health.job.is_template:
        return f"{name} has no launch in trouble."
    has = f", and has {_tally(health)}" if health.summary.wanted else ""
    return f"{name} is {health.condition} at version {health.job.version}{has}."


def _job_purged(look: Look, alert: Alert) -> str:
    """It may have been made again since the last look, with trouble of its own."""
    key = causes.key_of(alert)
    return f"{job_name(key)} was removed." if look.purges.get(key, 0) > alert.seen_at else ""


def _deployment_superseded(look: Look, alert: Alert) -> str:
    key = causes.key_of(alert)
    if key in look.failures and look.failures[key].deployment.created_at >= alert.since:
        return f"A later deployment of {job_name(key)} failed too."
    return _job_purged(look, alert)


def failed_deployments(look: Look) -> Iterator[Finding]:
    """Each lasts until a later deployment has succeeded, or has failed in its turn.

    `auto_revert` can replace one between two looks, so the writes since the last are read.
    """
    noticed = {causes.key_of(a): a for a in look.alerts if a.kind == "deployment-failed"}
    for key, health in look.jobs.items():
        latest, alert, new = health.summary.rollout, noticed.get(key), look.failures.get(key)
        if new and not (alert and new.deployment.created_at < alert.since):
            yield _failure(look, health, *new)
        elif latest and latest.status == "failed" and not health.job.stopped:
            yield _failure(look, health, latest, None)
        elif latest and latest.active and alert and alert.resolved_at is None:
            yield _as_it_was(alert)


def _failure(look: Look, health: JobHealth, failed: Deployment, at: float | None) -> Finding:
    job = health.job
    return Finding(
        job.id,
        f"The deployment of {job_name(job.key)} version {failed.version} failed.",
        look.path("job", job.key),
        at,
        job.namespace,
        job.priority,
        sentences(
            sentence(failed.reason or "no reason was given"),
            f"The job is now at version {job.version}." if job.version != failed.version else "",
        ),
        group=job_name(job.key),
    )


def unmet_reservations(look: Look) -> Iterator[Finding]:
    for each in look.snapshot.reservations.values():
        waiting = look.snapshot.waiting.get(each.key)
        if waiting and each.missing and not (each.gang or each.finished):
            summary = (
                f"Reservation {each.name} lacks {each.missing:,} of {count(each.count, 'hold')}."
            )
            path = look.path("reservation", each.name)
            yield Finding(each.name, summary, path, waiting.since, "", each.priority, "", each.name)


def _reservation_now(look: Look, alert: Alert) -> str:
    reservation = look.snapshot.reservations.get(alert.object)
    if reservation is None or reservation.finished:
        return f"Reservation {alert.object} has ended."
    held = f"{len(reservation.holds):,} of {reservation.count - reservation.used:,}"
    return f"Reservation {alert.object} holds {held}."


def exceeded_quotas(look: Look) -> Iterator[Finding]:
    """A mirror's budget holds nothing back, and a lowered quota stops nothing that runs."""
    noun = "budget" if look.cluster.is_mirror else "quota"
    for name, namespace in look.snapshot.namespaces.items():
        over = [
            f"{resource_amount(resource, used)} against {resource_amount(resource, limit)}"
            for resource, limit in namespace.quota.limits.items()
            if (used := getattr(shares.used_by(look.snapshot, name), resource)) > limit
        ]
        if over:
            summary = f"Namespace {name} is over its {noun}, with {listing(over)}."
            yield Finding(name, summary, look.path("namespace", name), namespace=name, group=name)


def stale_mirrors(look: Look) -> Iterator[Finding]:
    cluster, mirror = look.cluster, look.mirror
    if not (mirror and mirror.is_behind):
        return
    read_at, cause = mirror.succeeded_at, "No worker has finished a refresh since."
    summary = f"Nomad was last read at {moment(read_at)}." if read_at else "Nomad was never read."
    if mirror.is_failing:
        cause = mirror.failure
    elif mirror.is_stale:
        summary, cause = "Nomad has no leader.", "What its servers say may be out of date."
    yield Finding(
        cluster.name,
        summary,
        look.path("mirror"),
        read_at + mirror.interval if read_at else cluster.created_at,
        cause=sentences(cause, "New trouble in the cluster may go unnoticed meanwhile."),
    )


def disagreements(look: Look) -> Iterator[Finding]:
    for key, waiting in look.snapshot.waiting.items():
        if refusal := disagreement(look.snapshot, key):
            yield Finding(
                key.id,
                f"schedweb finds room for {job_name(key)}, and Nomad does not place it.",
                look.path("job-why", key),
                namespace=key.namespace,
                priority=waiting.priority,
                cause=f"Nomad's reason: {'; '.join(refusal.reasons.values())}.",
            )


def harmful_losses(look: Look) -> Iterator[Finding]:
    """By the newest complete sweep, whoever ran it, so that one by hand can confirm a cure."""
    for attribute in look.watch.sweep_attributes:
        complete = Sweep.objects.filter(cluster=look.cluster, status="complete")
        sweep = complete.filter(target=target_of(attribute)).order_by("pk").last()
        if sweep is None:  # it has been pruned, so nothing new is known
            own = (a for a in _open(look, "resilience") if a.object.startswith(f"{attribute} "))
            yield from map(_as_it_was, own)
            continue
        for loss in sweep.findings.losses:
            name, worst = f"{attribute} {loss.domain}", loss.short[0]
            whose = listing([each.name for each in loss.short], limit=3)
            yield Finding(
                name,
                f"Losing {name} would strand {count(loss.stranded, 'allocation')}, of {whose}.",
                look.path("sweep", sweep.pk),
                sweep.attended_at,
                priority=worst.priority,
                cause=worst.explanation,
                group=attribute,
            )


def _loss_now(look: Look, alert: Alert) -> str:
    if any(alert.object.startswith(f"{each} ") for each in look.watch.sweep_attributes):
        return f"The newest sweep does not find that losing {alert.object} strands work."
    return f"The daily sweep that covered {alert.object} was switched off."


def _open(look: Look, kind: str) -> list[Alert]:
    return [each for each in look.alerts if each.kind == kind and each.resolved_at is None]


def _as_it_was(alert: Alert) -> Finding:
    return Finding(*(getattr(alert, name) for name in Finding._fields))


_KINDS = (
    Kind(
        "job-short",
        "job {} is short",
        "{} jobs are short",
        short_jobs,
        _job_now,
        causes.explain_jobs,
        causes.job_fix,
        _job_purged,
    ),
    Kind(
        "deployment-failed",
        "the deployment of {} failed",
        "{} deployments failed",
        failed_deployments,
        _job_now,
        fix=causes.job_fix,
        superseded=_deployment_superseded,
        waits=False,
    ),
    Kind(
        "reservation-unmet",
        "reservation {} cannot be met",
        "{} reservations cannot be met",
        unmet_reservations,
        _reservation_now,
        causes.explain_reservations,
        causes.reservation_fix,
    ),
    Kind(
        "over-quota",
        "namespace {} is over its quota",
        "{} namespaces are over their quotas",
        exceeded_quotas,
        lambda look, alert: f"Namespace {alert.object} is over no limit now.",
    ),
    Kind(
        "mirror-stale",
        "the mirror is stale",
        "{} mirrors are stale",
        stale_mirrors,
        lambda look, alert: "Nomad is being read again.",
        reads_state=False,
        for_every_namespace=True,  # its other alerts depend on the mirror
    ),
    Kind(
        "disagreement",
        "schedweb and Nomad disagree about {}",
        "schedweb and Nomad disagree about {} jobs",
        disagreements,
        lambda look, alert: f"They no longer disagree. {_job_now(look, alert)}",
    ),
    Kind(
        "resilience",
        "losing {} would strand work",
        "{} losses would each strand work",
        harmful_losses,
        _loss_now,
        waits=False,
        reads_state=False,
    ),
)
KINDS = {kind.name: kind for kind in _KINDS}
