"""A job's versions, what each changed, and its source."""

from django import forms
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from msgspec.structs import replace

from schedweb.control.access import Ability
from schedweb.control.forms import originals
from schedweb.control.models import Cluster, JobVersion
from schedweb.control.selectors.drift import is_stored
from schedweb.control.selectors.job_health import job_health_of
from schedweb.control.selectors.jobs import job_version_get, job_versions
from schedweb.control.services.jobs import job_revert
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import Job, JobKey
from schedweb.explain.words import job_name
from schedweb.web.actions import Done, Editing, Prompt, ask, posted
from schedweb.web.diffs import comparison, document_text
from schedweb.web.export import iso_time
from schedweb.web.highlighting import highlighted
from schedweb.web.pages import Request, cluster_page, whole_number
from schedweb.web.tables import Column, Table
from schedweb.web.views.job_actions import outcome_url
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
    standing, every = job_health_of(cluster, key), job_versions(cluster, key)
    shown = _asked_version(request, cluster, standing.job)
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
        **(_comparison(request, earlier.value, shown) if earlier else {}),
    }
    return show_job(request, "jobs/versions.html", standing, context)


@cluster_page(Ability.READ_SOURCES)
def source(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    standing = job_health_of(cluster, key)
    shown = _asked_version(request, cluster, standing.job)
    text = shown.source.text if shown.source else document_text(shown)
    if "download" in request.GET:
        name = f"{slugify(key.id) or 'job'}.nomad.{shown.source.format if shown.source else 'json'}"
        response = HttpResponse(text, content_type="text/plain; charset=utf-8")
        response["Content-Disposition"] = content_disposition_header(True, name) or ""
        return response
    lines = text.removesuffix("\n").split("\n")
    coloured = highlighted(lines[:MOST_LINES])
    context = {"shown": shown, "lines": coloured, "cut": len(lines[MOST_LINES:])}
    return show_job(request, "jobs/source.html", standing, context)


@cluster_page(Ability.OPERATE)
def revert(request: Request, cluster: Cluster, key: JobKey, version: int) -> HttpResponseBase:
    current = snapshot_of(cluster).job(key)
    old = replace(job_version_get(cluster, key, version).value, stopped=False)  # a revert runs it

    def go(_: forms.Form) -> Done:
        outcome = job_revert(cluster=cluster, user=request.user, key=key, version=version)
        newest = outcome.job.version
        message = f"Version {version} is submitted again, as version {newest}."
        if newest == current.version:
            message = f"Version {newest} already says the same as version {version}, and stays."
        return Done(message, outcome_url(cluster, outcome))

    effect = f"It is submitted as a new version, and takes the place of version {current.version}."
    if is_stored(old, current):
        effect = f"Version {current.version} already says the same, so nothing changes."
    prompt = Prompt(
        f"Revert {job_name(key)} to version {version}?",
        "Revert",
        reverse("job-versions", args=[cluster.name, key]),
        [effect],
        template="jobs/revert.html",
        preview=reverse("job-revert-preview", args=[cluster.name, key, version]),
    )
    form, shown = forms.Form(posted(request)), _comparison(request, current, old)
    editing = Editing(cluster, lambda locked: originals.of_job(locked, key))
    return ask(request, prompt, form, go, shown, editing=editing)


def _asked_version(request: Request, cluster: Cluster, job: Job) -> Job:
    version = whole_number(request, "version")
    return job if version is None else job_version_get(cluster, job.key, version).value


def _comparison(request: Request, before: Job, after: Job) -> dict[str, object]:
    return comparison(before, after, sees_sources=request.frame.can["read_sources"])
