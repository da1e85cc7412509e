"""A job's versions, what each changed, and its source."""

from collections.abc import Callable
from functools import partial

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from msgspec.structs import replace

from schedweb.control import limits, questions
from schedweb.control.access import Ability
from schedweb.control.actions.jobs import Revert
from schedweb.control.models import Cluster, JobVersion
from schedweb.control.selectors.drift import source_drift
from schedweb.control.selectors.job_health import job_health_of
from schedweb.control.selectors.jobs import job_version_get, job_versions
from schedweb.domain.errors import NotFound
from schedweb.domain.job import Job, JobKey
from schedweb.web.actions import perform
from schedweb.web.diffs import comparison, document_text
from schedweb.web.export import iso_time
from schedweb.web.highlighting import highlighted
from schedweb.web.pages import Request, cluster_page, whole_number
from schedweb.web.tables import Column, Table
from schedweb.web.views.jobs import show_job

MOST_LINES = 5_000
VERSIONS = Table[JobVersion](
    "versions",
    "jobs/version_row.html",
    [
        Column("Version", "version"),
        Column("State"),
        Column("Submitted", "submitted_at"),
        Column("By", "submitted_by"),
        Column("Actions", style="num"),
    ],
    csv={
        "version": lambda row: row.version,
        "stable": lambda row: row.stable,
        "stopped": lambda row: row.stopped,
        "submitted": lambda row: iso_time(row.submitted_at),
        "by": lambda row: row.submitted_by,
    },
    sort="-version",
    size=10,
)


@cluster_page()
def versions(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    health, every = job_health_of(cluster, key), job_versions(cluster, key)
    shown = _asked_version(request, cluster, health.job)
    against = whole_number(request, "against")
    if against is None:
        earlier = every.filter(version__lt=shown.version).first()
    else:
        earlier = job_version_get(cluster, key, against)
    context = {
        "versions": VERSIONS.of_query(request, every.defer("data"), ["submitted_by"]),
        "numbers": list(every.values_list("version", flat=True)),
        "shown": shown,
        "earlier": earlier,
    }
    if earlier:
        try:
            context |= questions.call(request.user, _comparison(request, earlier.value, shown))
        except (limits.TooMany, limits.TooCostly) as refusal:  # Revert is on this page
            context["not_compared"] = str(refusal)
    return show_job(request, "jobs/versions.html", health, context)


@cluster_page(Ability.READ_SOURCES, past=True)
def source(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    health = job_health_of(cluster, key)
    shown = _asked_version(request, cluster, health.job)
    if "document" in request.GET:
        shown = replace(shown, source=None)
    text = shown.source.text if shown.source else document_text(shown)
    format = shown.source.format if shown.source else "json"
    if "download" in request.GET:
        name = f"{slugify(key.id) or 'job'}.nomad.{format}"
        response = HttpResponse(text, content_type="text/plain; charset=utf-8")
        response["Content-Disposition"] = content_disposition_header(True, name) or ""
        return response
    lines = text.removesuffix("\n").split("\n")
    coloured = highlighted(lines[:MOST_LINES], format)
    context = {
        "shown": shown,
        "lines": coloured,
        "cut": len(lines[MOST_LINES:]),
        "stale": source_drift(shown),
    }
    return show_job(request, "jobs/source.html", health, context)


@cluster_page(Ability.OPERATE)
def revert(request: Request, cluster: Cluster, key: JobKey, version: int) -> HttpResponseBase:
    action = Revert(job_version_get(cluster, key, version))
    compare = _comparison(request, action.job, action.restored)
    return perform(
        request,
        action,
        reverse("job-versions", args=[cluster.name, key]),
        preview=reverse("job-revert-preview", args=[cluster.name, key, version]),
        template="jobs/revert.html",
        context=compare(),  # not a question, since no limit may keep an operator from reverting
    )


def _asked_version(request: Request, cluster: Cluster, job: Job) -> Job:
    version = whole_number(request, "version")
    if version is None or version == job.version:
        return job
    if cluster.past:
        raise NotFound(f"At that moment the job was at version {job.version}.")
    return job_version_get(cluster, job.key, version).value


def _comparison(request: Request, before: Job, after: Job) -> Callable[[], dict[str, object]]:
    return partial(comparison, before, after, sees_sources=request.layout.can["read_sources"])
