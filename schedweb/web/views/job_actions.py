"""Scaling, stopping, launching and steering jobs."""

from django.http.response import HttpResponseBase
from django.urls import reverse
from msgspec.structs import replace

from schedweb.control.access import Ability
from schedweb.control.actions import deployments, jobs
from schedweb.control.actions.base import Action
from schedweb.control.forms import conflicts, originals
from schedweb.control.forms.jobs import DispatchForm, ScaleForm
from schedweb.control.models import Cluster, Deployment, Job
from schedweb.control.selectors.jobs import deployment_get, job_get
from schedweb.control.selectors.rollouts import blocks_scaling
from schedweb.control.services.jobs import job_submit
from schedweb.control.services.launches import job_dispatch
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Conflict, NotFound, Refused
from schedweb.domain.job import JobKey
from schedweb.explain.words import group_name, job_name
from schedweb.web.actions import Done, Prompt, act, ask, outcome_url, perform, posted
from schedweb.web.pages import Request, cluster_page


@cluster_page(Ability.OPERATE)
def change(
    request: Request, cluster: Cluster, key: JobKey, action: type[Action[Job]]
) -> HttpResponseBase:
    then = reverse("jobs", args=[cluster.name]) if action is jobs.Purge else ""
    return perform(request, action(job_get(cluster, key)), _page(cluster, key), then=then)


@cluster_page(Ability.OPERATE)
def scale(request: Request, cluster: Cluster, key: JobKey, group: str) -> HttpResponseBase:
    action = jobs.Scale(job_get(cluster, key), group)
    if (scaled := action.job.group(group)) is None:
        raise NotFound(f'Job "{key.id}" has no group "{group}".')
    if request.method != "POST" and blocks_scaling(cluster, key):
        raise Conflict(
            f"{group_name(key, group)} cannot be scaled while its deployment is under way. Let that"
            " finish, or fail it, or change the count in the job file."
        )
    form = ScaleForm(posted(request), initial={"count": scaled.count})
    preview = reverse("job-scale-preview", args=[cluster.name, key, group])
    return perform(request, action, _page(cluster, key), form=form, preview=preview)


@cluster_page(Ability.OPERATE)
def evaluate(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    action = jobs.Evaluate(job_get(cluster, key))
    action.force_reschedule = "reschedule" in request.POST
    return perform(request, action, _page(cluster, key))


@cluster_page(Ability.OPERATE)
def start(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    job = snapshot_of(cluster).job(key)

    def go() -> Done:
        outcome = job_submit(
            cluster=cluster,
            user=request.user,
            job=replace(job, stopped=False),
            expected_version=job.version,
            revision=conflicts.sent_token(request.POST),
        )
        return Done(f"Started {job_name(key)}.", outcome_url(cluster, outcome))

    return act(request, _page(cluster, key), go)


@cluster_page(Ability.OPERATE)
def dispatch(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    job, back = snapshot_of(cluster).job(key), _page(cluster, key)
    if job.parameterized is None:
        raise Refused(f'Job "{key.id}" is not parameterized.')

    def go(form: DispatchForm) -> Done:
        outcome = job_dispatch(
            cluster=cluster, user=request.user, key=key, meta=form.meta(), payload=form.payload()
        )
        return Done(f"Dispatched {outcome.job.id}.", outcome_url(cluster, outcome))

    prompt = Prompt(f"Dispatch {job_name(key)}", "Dispatch", back, ["This starts one child job."])
    form = DispatchForm(posted(request), job.parameterized)
    return ask(request, prompt, form, go, editing=lambda locked: originals.of_job(locked, key))


@cluster_page(Ability.OPERATE)
def promote(request: Request, cluster: Cluster, key: JobKey, id: str) -> HttpResponseBase:
    action = deployments.Promote(_deployment(cluster, key, id))
    action.groups = request.POST.getlist("group") or None
    return perform(request, action, _page(cluster, key))


@cluster_page(Ability.OPERATE)
def pause(request: Request, cluster: Cluster, key: JobKey, id: str) -> HttpResponseBase:
    action = deployments.Resume if "resume" in request.POST else deployments.Pause
    return perform(request, action(_deployment(cluster, key, id)), _page(cluster, key))


@cluster_page(Ability.OPERATE)
def fail(request: Request, cluster: Cluster, key: JobKey, id: str) -> HttpResponseBase:
    return perform(request, deployments.Fail(_deployment(cluster, key, id)), _page(cluster, key))


def _deployment(cluster: Cluster, key: JobKey, id: str) -> Deployment:
    row = deployment_get(cluster, id)
    if row.key != key:
        raise NotFound(f'Job "{key.id}" has no deployment "{id}".')
    return row


def _page(cluster: Cluster, key: JobKey) -> str:
    return reverse("job", args=[cluster.name, key])
