"""The form's page. The editor posts the same form to the same address, and asks for JSON."""

import re
from dataclasses import replace

from django.contrib import messages
from django.http import HttpResponseRedirect, JsonResponse
from django.http.response import HttpResponseBase
from django.views.decorators.http import require_http_methods

from schedweb.advice.fixes.fix import Fixes
from schedweb.control import access, questions
from schedweb.control.access import Ability
from schedweb.control.models import Cluster
from schedweb.control.refusals import status_of
from schedweb.control.selectors.drift import (
    SourceDrift,
    is_stored,
    job_revision,
    source_drift,
    was_stored,
)
from schedweb.control.selectors.jobs import job_versions
from schedweb.control.services.fixes import job_fixes
from schedweb.control.services.jobs import job_submit
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.job import Job, JobKey
from schedweb.explain.words import job_name
from schedweb.web.actions import outcome_url
from schedweb.web.diffs import authored_text
from schedweb.web.editor.answers import Attempt, show_draft, show_fixes, show_review, wants_json
from schedweb.web.editor.disruption import Disruption, NotShown
from schedweb.web.editor.draft import Draft, starter_text
from schedweb.web.editor.review import Review, planned_disruption, read_draft, review_draft
from schedweb.web.editor.uploads import take_uploads
from schedweb.web.pages import ANY_NAMESPACE, Request, cluster_page

FIXES_SECONDS = 4  # the author is waiting, and may search again at every pause

_form_methods = require_http_methods(["GET", "HEAD", "POST"])


@_form_methods
@cluster_page(past=True)
def new(request: Request, cluster: Cluster) -> HttpResponseBase:
    request.layout.namespace = ANY_NAMESPACE
    if request.method == "POST":
        return _posted(request, cluster, Draft.of_form(request.POST))
    if wants_json(request):
        return _index(cluster)
    text = starter_text(request.GET.get("start", ""))
    if cluster.scope and not cluster.shows("default"):
        own = str(cluster.scope).partition(",")[0].replace("*", "")
        text = re.sub(r'^job ".*\{\n', rf'\g<0>  namespace = "{own}"\n', text, count=1, flags=re.M)
    return _plan(request, cluster, Draft(text))


@_form_methods
@cluster_page(Ability.READ_SOURCES, past=True)
def edit(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    if request.method != "POST":
        if wants_json(request):
            return _index(cluster)
        return _opened(request, cluster, key)
    draft = Draft.of_form(request.POST)
    if request.POST.get("start") == "stored":  # another page hands over an edit of the stored job
        draft = _stored(cluster, key).with_changes_of(draft)
    return _posted(request, cluster, draft)


def _index(cluster: Cluster) -> JsonResponse:
    """The editor asks for this, and plans again when it has risen."""
    return JsonResponse({"index": cluster.index})


def _opened(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    """The job's source or, for when that is out of date, the job itself as JSON."""
    job, draft = snapshot_of(cluster).job(key), _stored(cluster, key)
    if "document" in request.GET:
        return _plan(request, cluster, Draft(authored_text(job), seen=draft.seen))
    # The review itself reports a text that cannot be read, and counts that were scaled.
    drift = source_drift(job)
    is_stale = drift and any(change.path[-1] != "Count" for change in drift.changes)
    return _plan(request, cluster, draft, stale=drift if is_stale else None)


def _stored(cluster: Cluster, key: JobKey) -> Draft:
    """A launched job has its parent's old file, and running that would replace the parent."""
    job = snapshot_of(cluster).job(key)
    draft = Draft.of_job(job)
    if job.parent_id and job.source and not cluster.past:
        parent = JobKey(job.namespace, job.parent_id)
        versions = job_versions(cluster, parent).iterator()
        then = next((row.value for row in versions if row.value.source == job.source), None)
        draft.seen = {parent: job_revision(parent, then).token} | draft.seen
    return draft


def _posted(request: Request, cluster: Cluster, draft: Draft) -> HttpResponseBase:
    uploads = take_uploads(draft, request.FILES, request.POST.get("encoding", ""))
    attempt = Attempt(400 if uploads.refusals else 200, uploads)
    may_run = not uploads.refusals and not uploads.dropped
    match request.POST.get("action", "").split(maxsplit=2):
        case ["take"]:
            return show_draft(request, draft, attempt)
        case ["follow"] if draft.text.strip():
            # The author did not ask for this plan, so it does not count as shown.
            review = review_draft(cluster, request.user, draft)
            return show_review(request, cluster, review, attempt)
        case ["merge"]:
            review = review_draft(cluster, request.user, draft)
            draft = review.merged or review.draft
            if wants_json(request):
                return show_draft(request, draft, attempt)
        case ["run"] if may_run:
            return _run(request, cluster, draft, attempt)
        case ["run", "over", accepted] if may_run:
            token, _, disruption = accepted.partition(" ")
            draft.shown = Disruption.of_field(disruption)
            return _run(request, cluster, draft, attempt, over=token)
        case ["run", "accepting", disruption] if may_run:
            draft.shown = Disruption.of_field(disruption)
            return _run(request, cluster, draft, attempt)
        case ["fixes"] if not uploads.refusals:
            return _fixes(request, cluster, draft)
    return _plan(request, cluster, draft, attempt)


def _plan(
    request: Request,
    cluster: Cluster,
    draft: Draft,
    attempt: Attempt | None = None,
    stale: SourceDrift | None = None,
) -> HttpResponseBase:
    """An empty form is an error only when it is run."""
    review = review_draft(cluster, request.user, draft) if draft.text.strip() else Review(draft)
    if attempt and review.errors:
        attempt = replace(attempt, status=review.limit_status or 400)
    review.mark_shown()
    return show_review(request, cluster, review, attempt or Attempt(stale=stale))


def _fixes(request: Request, cluster: Cluster, draft: Draft) -> HttpResponseBase:
    try:
        job = questions.call(request.user, read_draft, draft).job
        if job is None:
            raise Refused("The job cannot be read.")
        found = job_fixes(cluster=cluster, user=request.user, job=job, seconds=FIXES_SECONDS)
    except Refused as refusal:
        found = Fixes([], note=str(refusal))
    if wants_json(request):
        return show_fixes(request, found)
    return _plan(request, cluster, draft, Attempt(fixes=found))


def _run(
    request: Request, cluster: Cluster, draft: Draft, attempt: Attempt, over: str = ""
) -> HttpResponseBase:
    """`over` is the token of the newer job, or the purge, that the author chose to run over."""
    access.require_somewhere(request.user, Ability.OPERATE, cluster)
    refusal = None
    try:
        if job := read_draft(draft).job:
            url = _submit(request, cluster, draft, job, over)
            for note in attempt.uploads.notes:
                messages.info(request, note)
            return JsonResponse({"next": url}) if wants_json(request) else HttpResponseRedirect(url)
    except Refused as error:
        refusal = error
    review = review_draft(cluster, request.user, draft)
    if isinstance(refusal, NotShown) and not review.is_worse_than_shown:
        review.disruption = refusal.disruption  # Run had a plan and the review none, or the reverse
    has_own_notice = review.newer_version or review.purged or review.is_worse_than_shown
    if refusal and not (isinstance(refusal, Conflict) and has_own_notice):
        review.refuse(refusal)
    status = status_of(refusal) if refusal else 400
    failed = replace(attempt, status=status, failed_to_run=True)
    return show_review(request, cluster, review, failed)


def _submit(request: Request, cluster: Cluster, draft: Draft, job: Job, over: str) -> str:
    """Returns the URL of the page that shows the result."""
    access.require_namespace(cluster, job.namespace)
    access.require(request.user, Ability.OPERATE, cluster, job.namespace)
    current = snapshot_of(cluster).jobs.get(job.key)
    token = job_revision(job.key, current).token
    # Nothing is undone where there never was a job, or where Run has merely been sent twice.
    is_harmless = (
        is_stored(job, current) if current else not was_stored(draft.first_seen(job.key, None))
    )
    if is_harmless or over == token:
        draft.seen[job.key] = token
    if (disruption := planned_disruption(cluster, job)).exceeds(draft.shown):
        raise NotShown(disruption)
    revision = draft.first_seen(job.key, current)
    outcome = job_submit(cluster=cluster, user=request.user, job=job, revision=revision)
    name, version = job_name(job.key), outcome.job.version
    if current and version == current.version:
        messages.success(request, f"{name} is unchanged, and stays at version {version}.")
    else:
        messages.success(request, f"Submitted {name} as version {version}.")
    return outcome_url(cluster, outcome)
