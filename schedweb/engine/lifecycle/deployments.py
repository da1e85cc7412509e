"""Following a deployment's health to its end, and an operator's say in it."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment, Progress
from schedweb.domain.errors import Refused
from schedweb.domain.job import Job, JobKey
from schedweb.domain.queue import QUOTA, Trigger
from schedweb.engine.evaluation.rollout import Rollout, deployment_of
from schedweb.engine.lifecycle import jobs
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot


def advance(snapshot: Snapshot, key: JobKey, now: float) -> Change:
    """Count the deployment's allocations, and take the step that the counts call for."""
    job = snapshot.jobs.get(key)
    before = deployment_of(snapshot, job) if job else None
    if not job or not before or not before.active:
        return Change()
    rollouts = [(r, own) for r, own in _rollouts(snapshot, job) if r.progress]
    groups = {rollout.group.name: rollout.recount(own, now) for rollout, own in rollouts}
    deployment = replace(before, groups=before.groups | groups)

    failed = [(r, reason) for r, own in rollouts if (reason := r.failure(own, now))]
    if failed:
        reason = f'group "{failed[0][0].group.name}" {failed[0][1]}'
        if _waited_for_quota(snapshot, failed[0][0]):
            reason += ", as its namespace's quota had no room for the new version"
        reverts = any(rollout.policy.auto_revert for rollout, _ in failed)
        return _fail(snapshot, deployment, reason, now, reverts=reverts)
    on_trial = {name: progress for name, progress in groups.items() if progress.awaits_promotion}
    by_itself = {r.group.name for r, _ in rollouts if r.policy.auto_promote and not r.is_halted}
    if on_trial and all(
        name in by_itself and progress.healthy >= progress.desired_canaries
        for name, progress in on_trial.items()
    ):
        return _promote(snapshot, deployment, on_trial)
    # A system job that has lost all its nodes wants nothing, but has proved nothing either.
    is_proven = any(progress.healthy for progress in groups.values())
    if is_proven and all(rollout.is_done(own) for rollout, own in rollouts):
        return Change.of(replace(deployment, status="successful"), replace(job, stable=True))
    return Change.of(deployment) if deployment != before else Change()


def next_steps(before: Snapshot, after: Snapshot, change: Change) -> Iterator[Trigger]:
    """The rollouts that a change lets go on, or has ended.

    It asks how things stand and not what happened, so no order of events can hide a step. An
    evaluation that changes no allocation asks for no other.
    """
    touched = {allocation.job for allocation in change.allocations.values()}
    steered = {d.job for d in change.deployments.values() if _is_steered(before, d)}
    for key in sorted(touched | steered):
        job = after.jobs.get(key)
        if job and (key in steered or _has_next_step(after, job)):
            yield Trigger(key, "deployment-watcher", job.priority)


def promote(snapshot: Snapshot, key: JobKey, groups: Collection[str] | None = None) -> Change:
    """Let the rollout go on past its canaries, in those groups or in all."""
    deployment = _active(snapshot, key)
    chosen = {
        name: progress
        for name, progress in deployment.groups.items()
        if progress.awaits_promotion and (not groups or name in groups)
    }
    if not chosen:
        raise Refused(f'Job "{key.id}" has no canaries to promote.')
    for name, progress in chosen.items():
        if progress.healthy < progress.desired_canaries:
            counts = f"{progress.healthy} of its {progress.desired_canaries}"
            raise Refused(f'Group "{name}" has only {counts} canaries healthy.')
    return _promote(snapshot, deployment, chosen)


def fail(snapshot: Snapshot, key: JobKey, now: float) -> Change:
    deployment = _active(snapshot, key)
    reverts = any(group.update and group.update.auto_revert for group in snapshot.job(key).groups)
    return _fail(snapshot, deployment, "an operator failed it", now, reverts=reverts)


def pause(snapshot: Snapshot, key: JobKey, paused: bool) -> Change:
    return Change.of(replace(_active(snapshot, key), status="paused" if paused else "running"))


def _rollouts(snapshot: Snapshot, job: Job) -> list[tuple[Rollout, list[Allocation]]]:
    """Each group's rollout, with its current allocations."""
    by_group: dict[str, list[Allocation]] = defaultdict(list)
    for allocation in snapshot.allocations_of(job.key).values():
        if allocation.is_current:
            by_group[allocation.group].append(allocation)
    return [(Rollout(snapshot, job, group), by_group[group.name]) for group in job.groups]


def _waited_for_quota(snapshot: Snapshot, rollout: Rollout) -> bool:
    """Whether that, and no unhealthy allocation, is why it has not gone on."""
    entry, progress = snapshot.waiting.get(rollout.job.key), rollout.progress
    if not (entry and progress and QUOTA in entry.blocked_by):
        return False
    is_short = any(each.name == rollout.group.name and not each.fallback for each in entry.groups)
    return is_short and progress.healthy == progress.placed


def _has_next_step(snapshot: Snapshot, job: Job) -> bool:
    if job.stopped or job.key not in snapshot.older_versions:
        return False
    return any(rollout.has_next_step(own) for rollout, own in _rollouts(snapshot, job))


def _is_steered(before: Snapshot, deployment: Deployment) -> bool:
    """Whether it was promoted, paused, resumed or failed, which changes what its job wants."""
    earlier = before.deployments.get(deployment.job)
    if deployment.status == "cancelled":
        return False
    if earlier is None or earlier.id != deployment.id:
        earlier = replace(deployment, status="running", groups={})
    if deployment.status not in (earlier.status, "successful"):
        return True
    return any(
        progress.promoted and not earlier.groups.get(name, Progress(0)).promoted
        for name, progress in deployment.groups.items()
    )


def _fail(
    snapshot: Snapshot, deployment: Deployment, reason: str, now: float, *, reverts: bool
) -> Change:
    job, stable = snapshot.job(deployment.job), snapshot.stable_jobs.get(deployment.job)
    change = Change()
    if (
        reverts
        and stable
        and deployment.version == job.version
        and not jobs.is_unchanged(stable, job)
    ):
        change = jobs.revert(snapshot, stable, now)
        reason += f"; the job went back to version {stable.version}"
    change.put(replace(deployment, status="failed", reason=reason))
    return change


def _promote(snapshot: Snapshot, deployment: Deployment, chosen: dict[str, Progress]) -> Change:
    promoted = {name: replace(progress, promoted=True) for name, progress in chosen.items()}
    change = Change.of(replace(deployment, groups=deployment.groups | promoted))
    for allocation in snapshot.allocations_of(deployment.job).values():
        if allocation.group not in chosen or allocation.version != deployment.version:
            continue
        # Where the version that it ran was not known, a replacement ran this one outside the trial.
        if allocation.canary or (allocation.live and not allocation.deployment_id):
            change.put(replace(allocation, canary=False, deployment_id=deployment.id))
    return change


def _active(snapshot: Snapshot, key: JobKey) -> Deployment:
    deployment = snapshot.deployments.get(snapshot.job(key).key)
    if deployment is None or not deployment.active:
        raise Refused(f'Job "{key.id}" has no deployment under way.')
    return deployment
