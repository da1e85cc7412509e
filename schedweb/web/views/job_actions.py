"""Scaling, stopping, launching and steering jobs."""

from django.http.response import HttpResponseBase
from django.urls import reverse
from msgspec.structs import replace

from schedweb.control import clock
from schedweb.control.access import Ability
from schedweb.control.forms import conflicts, originals
from schedweb.control.forms.jobs import DispatchForm, ScaleForm
from schedweb.control.models import Cluster
from schedweb.control.services import deployments, jobs, launches
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.write.transaction import Outcome
from schedweb.domain.deployment import Deployment
from schedweb.domain.errors import Conflict, NotFound, Refused
from schedweb.domain.job import Job, JobKey
from schedweb.engine.lifecycle import deployments as rollouts
from schedweb.engine.lifecycle.jobs import can_scale
from schedweb.explain.words import count, group_name, job_name, listing
from schedweb.web.actions import Done, Editing, Prompt, act, ask, confirm, posted
from schedweb.web.pages import Request, cluster_page


@cluster_page(Ability.OPERATE)
def scale(request: Request, cluster: Cluster, key: JobKey, group: str) -> HttpResponseBase:
    (job, back), name = _find(cluster, key), group_name(key, group)
    if (scaled := job.group(group)) is None:
        raise NotFound(f'Job "{key.id}" has no group "{group}".')
    if request.method != "POST" and not can_scale(snapshot_of(cluster), key):
        raise Conflict(
            f"{name} cannot be scaled while its deployment is under way. Let that finish, or fail"
            " it, or change the count in the job file."
        )

    def go(form: ScaleForm) -> Done:
        wanted = form.cleaned_data["count"]
        outcome = jobs.job_scale(
            cluster=cluster, user=request.user, key=key, group=group, count=wanted
        )
        return Done(f"Scaled {name} to {wanted:,}.", outcome_url(cluster, outcome))

    effect = (
        "A new one is for later launches only."
        if job.is_template
        else "A lower one stops allocations."
    )
    effects = [f"Its count is {scaled.count:,}. {effect} The source is not changed."]
    if scaled.scaling:
        effects.append("Its scaling block allows from {:,} to {:,}.".format(*scaled.scaling))
    form = ScaleForm(posted(request), initial={"count": scaled.count})
    preview = reverse("job-scale-preview", args=[cluster.name, key, group])
    prompt = Prompt(f"Scale {name}", "Scale", back, effects, preview=preview)
    editing = Editing(cluster, lambda row: originals.of_count(row, key, group))
    return ask(request, prompt, form, go, editing=editing)


@cluster_page(Ability.OPERATE)
def stop(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    job, back = _find(cluster, key)

    def go() -> Done:
        jobs.job_stop(cluster=cluster, user=request.user, key=key)
        return Done(f"Stopped {job_name(key)}.", back)

    effects = [
        _ending(cluster, job),
        "The job and its versions are kept, so it can be started again.",
    ]
    prompt = Prompt(f"Stop {job_name(key)}?", "Stop job", back, effects, True)
    return confirm(request, prompt, go, editing=_editing(cluster, key))


@cluster_page(Ability.OPERATE)
def start(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    job, back = _find(cluster, key)

    def go() -> Done:
        outcome = jobs.job_submit(
            cluster=cluster,
            user=request.user,
            job=replace(job, stopped=False),
            expected_version=job.version,
            revision=conflicts.sent_token(request.POST),
        )
        return Done(f"Started {job_name(key)}.", outcome_url(cluster, outcome))

    return act(request, back, go)


@cluster_page(Ability.OPERATE)
def purge(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    job, back = _find(cluster, key)

    def go() -> Done:
        jobs.job_purge(cluster=cluster, user=request.user, key=key)
        return Done(f"Purged {job_name(key)}.", reverse("jobs", args=[cluster.name]))

    effects = [
        _ending(cluster, job),
        "Its versions and its source are deleted. That cannot be undone.",
    ]
    prompt = Prompt(f"Purge {job_name(key)}?", "Purge job", back, effects, True)
    return confirm(request, prompt, go, editing=_editing(cluster, key))


@cluster_page(Ability.OPERATE)
def evaluate(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    def go() -> Done:
        force = "reschedule" in request.POST
        outcome = jobs.job_evaluate(
            cluster=cluster, user=request.user, key=key, force_reschedule=force
        )
        return Done(
            f"Asked for a new evaluation of {job_name(key)}.", outcome_url(cluster, outcome)
        )

    return act(request, _page(cluster, key), go)


@cluster_page(Ability.OPERATE)
def launch(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    def go() -> Done:
        outcome = launches.job_launch(cluster=cluster, user=request.user, key=key)
        return Done(f"Launched {outcome.job.id}.", outcome_url(cluster, outcome))

    return act(request, _page(cluster, key), go)


@cluster_page(Ability.OPERATE)
def dispatch(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    job, back = _find(cluster, key)
    if job.parameterized is None:
        raise Refused(f'Job "{key.id}" is not parameterized.')

    def go(form: DispatchForm) -> Done:
        outcome = launches.job_dispatch(
            cluster=cluster, user=request.user, key=key, meta=form.meta(), payload=form.payload()
        )
        return Done(f"Dispatched {outcome.job.id}.", outcome_url(cluster, outcome))

    prompt = Prompt(f"Dispatch {job_name(key)}", "Dispatch", back, ["This starts one child job."])
    form = DispatchForm(posted(request), job.parameterized)
    return ask(request, prompt, form, go, editing=_editing(cluster, key))


@cluster_page(Ability.OPERATE)
def promote(request: Request, cluster: Cluster, key: JobKey, id: str) -> HttpResponseBase:
    def go() -> Done:
        groups = request.POST.getlist("group") or None
        outcome = deployments.deployment_promote(
            cluster=cluster, user=request.user, key=key, groups=groups, deployment_id=id
        )
        next_step = _after_promotion(outcome.snapshot.deployments[key])
        return Done(f"Promoted the canaries. {next_step}", _page(cluster, key))

    return act(request, _page(cluster, key), go)


@cluster_page(Ability.OPERATE)
def pause(request: Request, cluster: Cluster, key: JobKey, id: str) -> HttpResponseBase:
    def go() -> Done:
        paused = "resume" not in request.POST
        deployments.deployment_pause(
            cluster=cluster, user=request.user, key=key, paused=paused, deployment_id=id
        )
        return Done(f"{'Paused' if paused else 'Resumed'} the deployment.", _page(cluster, key))

    return act(request, _page(cluster, key), go)


@cluster_page(Ability.OPERATE)
def fail(request: Request, cluster: Cluster, key: JobKey, id: str) -> HttpResponseBase:
    snapshot, back = snapshot_of(cluster), _page(cluster, key)
    deployment = snapshot.deployments.get(snapshot.job(key).key)
    if deployment is None or deployment.id != id or not deployment.active:
        raise Conflict("That deployment has ended.")

    def go() -> Done:
        deployments.deployment_fail(cluster=cluster, user=request.user, key=key, deployment_id=id)
        return Done("Failed the deployment.", back)

    effects = [f"The rollout of version {deployment.version} ends."]
    stable = snapshot.stable_jobs.get(key)
    if stable and rollouts.fail(snapshot, key, clock.now()).jobs:
        effects.append(f"auto_revert is on, so the job goes back to version {stable.version}.")
    else:
        effects.append("No more allocations are replaced.")
    title = f"Fail the deployment of {job_name(key)}?"
    return confirm(request, Prompt(title, "Fail deployment", back, effects, True), go)


def outcome_url(cluster: Cluster, outcome: Outcome) -> str:
    """Where to watch what a change to a job comes to."""
    if outcome.evaluation_id:
        return reverse("evaluation", args=[cluster.name, outcome.evaluation_id])
    return _page(cluster, outcome.job.key)


def _page(cluster: Cluster, key: JobKey) -> str:
    return reverse("job", args=[cluster.name, key])


def _find(cluster: Cluster, key: JobKey) -> tuple[Job, str]:
    return snapshot_of(cluster).job(key), _page(cluster, key)


def _editing(cluster: Cluster, key: JobKey) -> Editing:
    return Editing(cluster, lambda row: originals.of_job(row, key))


def _after_promotion(deployment: Deployment) -> str:
    if deployment.status == "paused":
        return "The deployment is paused, so nothing more is replaced until you resume it."
    if not deployment.active:
        return "The deployment has ended."
    if waiting := [name for name, group in deployment.groups.items() if group.awaits_promotion]:
        return f"Those of {listing(waiting)} still wait for promotion."
    return "The rollout goes on."


def _ending(cluster: Cluster, job: Job) -> str:
    if job.is_template:
        return "It launches nothing more. The children that it has launched go on."
    live = [each for each in snapshot_of(cluster).allocations_of(job.key).values() if each.live]
    nodes = count(len({each.node_id for each in live}), "node")
    return (
        f"This stops {count(len(live), 'allocation')} on {nodes}."
        if live
        else "Nothing of it is running."
    )
