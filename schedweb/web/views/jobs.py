"""The list of jobs, and one job."""

from collections.abc import Iterable

from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from schedweb.control.actions import deployments as deployment_actions
from schedweb.control.actions import jobs as job_actions
from schedweb.control.actions.base import offered
from schedweb.control.limits import TooCostly, TooMany
from schedweb.control.models import Cluster, User
from schedweb.control.selectors.allocations import allocations_of, allocations_then
from schedweb.control.selectors.causes import causes, promotion_warnings
from schedweb.control.selectors.children import children_of
from schedweb.control.selectors.evaluations import evaluation_latest, evaluations_of
from schedweb.control.selectors.incarnations import current_allocations
from schedweb.control.selectors.job_health import CONDITIONS, JobHealth, job_health_of, job_healths
from schedweb.control.selectors.jobs import deployment_get, job_get
from schedweb.control.selectors.node_checks import job_node_checks
from schedweb.control.selectors.placement_rules import needs, placement_rules
from schedweb.control.selectors.rollouts import promotable_groups
from schedweb.control.selectors.timeline import Selection, in_brief, timeline_of
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import Job, JobKey
from schedweb.explain.funnel import Coverage, coverage
from schedweb.explain.words import job_name
from schedweb.web.charts import job_charts
from schedweb.web.export import iso_time
from schedweb.web.moments import in_moment
from schedweb.web.origins import origins_context
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Column, Filter, Table, TablePage
from schedweb.web.views.allocations import allocation_table, past_allocation_table
from schedweb.web.views.evaluations import evaluation_table
from schedweb.web.views.history import timeline_context

JOBS = Table[JobHealth](
    "jobs",
    "jobs/row.html",
    [
        Column("Job", "job.id"),
        Column("Status", "urgency"),
        Column("Placed", "placed"),
        Column("Cause"),
        Column("Type", "job.type", "wide-only"),
        Column("Priority", "job.priority", "num wide-only"),
        Column("Version", "job.version", "num wide-only"),
        Column("Submitted", "job.submitted_at", "num wide-only"),
    ],
    csv={
        "job": lambda row: row.job.id,
        "namespace": lambda row: row.job.namespace,
        "status": lambda row: row.condition,
        "placed": lambda row: row.placed,
        "wanted": lambda row: row.summary.wanted,
        "type": lambda row: row.job.type,
        "priority": lambda row: row.job.priority,
        "version": lambda row: row.job.version,
        "submitted": lambda row: iso_time(row.job.submitted_at),
    },
    sort="urgency",
)


@cluster_page(past=True)
def job_list(request: Request, cluster: Cluster) -> HttpResponseBase:
    return show(request, "jobs/list.html", {"jobs": _job_table(request, job_healths(cluster))})


@cluster_page(past=True)
def job_page(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    health, snapshot = job_health_of(cluster, key), snapshot_of(cluster)
    job, summary = health.job, health.summary
    children = children_of(snapshot, job)
    deployment = summary.deployment
    progress = list(deployment.groups.items()) if deployment else []
    context: dict[str, object] = {
        "trouble": causes(cluster, [health])[0] if health.is_troubled else None,
        "promotion_warning": promotion_warnings(cluster, [health]).get(key),
        "groups": [
            (g, counts, needs(g))
            for g, counts in zip(job.groups, summary.groups.values(), strict=True)
        ],
        "rules": placement_rules(snapshot.nodes, job),
        "node_count": len(snapshot.nodes),
        "coverages": _coverages(cluster, request.user, job),
        "latest": None if cluster.past else evaluation_latest(cluster, key),
        "deployment": deployment,
        "progress": progress,
        "children": _job_table(request, job_healths(cluster, children))
        if job.is_template
        else None,
        "failures": _replaceable_failures(health),
        "events": in_brief(cluster, request.user, timeline_of(cluster, key, Selection()), 5),
        "trend": None if job.is_template else job_charts(request, cluster, key),
        **origins_context(cluster, [key] if health.is_troubled else []),
        "job_meta": sorted(job.meta.items()),
        "payload": job.payload.decode(errors="backslashreplace"),
    }
    if deployment and deployment.active:
        context["promotable"] = promotable_groups(deployment)
        context["awaiting_promotion"] = sum(part.awaits_promotion for _, part in progress)
        if request.layout.can["change"]:
            row = deployment_get(cluster, deployment.id)
            context["deployment_offered"] = offered(deployment_actions.ACTIONS, row)
    return show_job(request, "jobs/job.html", health, context)


@cluster_page(past=True)
def job_allocations(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    if cluster.past:
        listing = past_allocation_table(request, allocations_then(cluster, key))
    else:
        listing = allocation_table(request, current_allocations(allocations_of(cluster, key)))
    return _tab(request, job_health_of(cluster, key), listing)


@cluster_page()
def job_evaluations(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    listing = evaluation_table(request, evaluations_of(cluster, key))
    return _tab(request, job_health_of(cluster, key), listing)


@cluster_page(past=True)
def job_events(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    health = job_health_of(cluster, key)
    return show_job(request, "events/job.html", health, timeline_context(request, cluster, key))


@cluster_page(past=True)
def job_why(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    """A permanent link to the page that explains the job's state, most often an evaluation."""
    if cluster.past:  # an evaluation's page also tells what has happened since
        page = _other_trouble(cluster, key) if key not in snapshot_of(cluster).waiting else ""
        page = page or reverse("job-why-not", args=[cluster.name, key])
        return redirect(in_moment(page, cluster))
    latest = evaluation_latest(cluster, key)
    if (latest is None or latest.fits) and (url := _other_trouble(cluster, key)):
        return redirect(url)
    if latest:
        return redirect("evaluation", cluster.name, latest.evaluation_id)
    return redirect("job-why-not", cluster.name, key)


def show_job(
    request: Request, template: str, health: JobHealth, context: dict[str, object]
) -> HttpResponseBase:
    """Render one of the tabs under a job's heading."""
    cluster, key = request.layout.cluster, health.job.key
    heading = {"health": health, "job": health.job, "key": key}
    if cluster and request.layout.can["change"]:
        heading["offered"] = offered(job_actions.ACTIONS, job_get(cluster, key))
    return show(request, template, heading | context)


def _other_trouble(cluster: Cluster, key: JobKey) -> str:
    """The URL for failures and halted deployments, which no evaluation explains."""
    if key not in snapshot_of(cluster).jobs:
        return ""
    health = job_health_of(cluster, key)
    rollout = health.summary.rollout
    if not health.is_troubled:
        return ""
    allocations = reverse("job-allocations", args=[cluster.name, key])
    if any(counts.failed for counts in health.summary.groups.values()):
        return f"{allocations}?status=failed"
    if any(a.has_exited for a in snapshot_of(cluster).allocations_of(key).values()):
        return f"{allocations}?status=complete"
    if rollout and rollout.status in ("failed", "paused"):
        return f"{reverse('job', args=[cluster.name, key])}#deployment"
    return ""


def _replaceable_failures(health: JobHealth) -> int:
    """The failed allocations that "Reschedule now" would replace."""
    job, counts = health.job, health.summary.groups
    return sum(counts[g.name].failed for g in job.groups if g.reschedule or job.type == "system")


def _tab(request: Request, health: JobHealth, listing: object) -> HttpResponseBase:
    return show_job(request, "jobs/listing.html", health, {"listing": listing})


def _job_table(request: Request, jobs: list[JobHealth]) -> TablePage[JobHealth]:
    statuses = {"": "Status: any", "troubled": "needs attention"} | {
        word: word for word in CONDITIONS
    }
    status = Filter.of(request, "status", "Status", statuses)
    kind = Filter.of(request, "type", "Type", sorted({each.job.type for each in jobs}))
    namespace = Filter.of(
        request, "namespace", "Namespace", sorted({each.job.namespace for each in jobs})
    )
    found: Iterable[JobHealth] = (
        each
        for each in jobs
        if status.value in ("", each.condition, "troubled" if each.is_troubled else "")
        and kind.value in ("", each.job.type)
        and namespace.value in ("", each.job.namespace)
    )
    return JOBS.of_list(
        request, found, lambda each: job_name(each.job.key), [status, kind, namespace]
    )


def _coverages(cluster: Cluster, user: User, job: Job) -> list[tuple[str, Coverage | None]]:
    if not job.is_system or job.stopped or job.is_template:
        return []
    try:
        record = job_node_checks(cluster=cluster, user=user, job=job)
    except (TooMany, TooCostly):  # the job's page, with its Stop button, must still open
        return []
    return [(group.name, coverage(record, group)) for group in record.groups]
