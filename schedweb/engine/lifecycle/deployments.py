"""Following a deployment's health to its end, and an operator's say in it."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment, Progress
from schedweb.domain.errors import Refused
from schedweb.domain.job import Job, JobKey, UpdatePolicy
from schedweb.domain.queue import Trigger
from schedweb.engine.change import Change
from schedweb.engine.lifecycle import jobs
from schedweb.engine.snapshot import Snapshot


def advance(snapshot: Snapshot, key: JobKey, now: float) -> Change:
    """Count the deployment's allocations, and take the step that the counts call for."""
    before, job = snapshot.deployments.get(key), snapshot.jobs.get(key)
    if not before or not job or before.status != "running" or before.version != job.version:
        return Change()
    own = [a for a in snapshot.allocations_of(key).values() if not a.next_id and not a.retired]
    members = [a for a in own if a.deployment_id == before.id]
    lagging = {a.group for a in own if a.live and a.version != job.version}
    groups = {}
    for name, progress in before.groups.items():
        counted = _counted(progress, [a for a in members if a.group == name])
        deadline = _deadline(progress, counted, _policy(job, name), name in lagging, now)
        groups[name] = replace(counted, deadline=deadline)
    deployment = replace(before, groups=groups)

    for name, progress in groups.items():
        if reason := _failure(progress, _policy(job, name), now):
            return _fail(snapshot, deployment, f'group "{name}" {reason}', now)
    on_trial = {name: p for name, p in groups.items() if p.awaits_promotion}
    ready = (
        _policy(job, n).auto_promote and p.healthy >= p.desired_canaries
        for n, p in on_trial.items()
    )
    if on_trial and all(ready):
        return _promote(snapshot, deployment, on_trial)
    # Until what the canaries double has stopped, losing one would leave the old version for good.
    doubled = any(p.promoted and name in lagging for name, p in groups.items())
    if not on_trial and not doubled and all(p.healthy >= p.desired for p in groups.values()):
        return Change.of(replace(deployment, status="successful"), replace(job, stable=True))
    return Change.of(deployment) if deployment != before else Change()


def next_steps(before: Snapshot, after: Snapshot, change: Change) -> Iterator[Trigger]:
    """The rollouts that may go on, because one of their allocations has become healthy.

    The healthy count cannot tell: it stays level when a drain swaps one allocation for another.
    """
    proven = {
        allocation.job
        for id, allocation in change.allocations.items()
        if allocation.deployment_id and allocation.healthy
        if not (old := before.allocations_of(allocation.job).get(id))
        or (old.deployment_id, old.healthy) != (allocation.deployment_id, True)
    }
    for key in sorted(proven):
        job, own = after.jobs.get(key), after.allocations_of(key).values()
        if job and any(a.live and a.version != job.version for a in own):
            yield _watcher(job)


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
    return _fail(snapshot, _active(snapshot, key), "an operator failed it", now)


def pause(snapshot: Snapshot, key: JobKey, paused: bool) -> Change:
    deployment = _active(snapshot, key)
    groups = {name: replace(p, deadline=None) for name, p in deployment.groups.items()}
    change = Change.of(replace(deployment, groups=groups, status="paused" if paused else "running"))
    if not paused:
        change.put(_watcher(snapshot.job(key)))
    return change


def _counted(progress: Progress, members: list[Allocation]) -> Progress:
    return replace(
        progress,
        placed=sum(a.live or a.status == "failed" for a in members),
        healthy=sum(a.live and a.healthy is True for a in members),
        unhealthy=sum(a.healthy is False and (a.live or a.status == "failed") for a in members),
    )


def _deadline(
    before: Progress, after: Progress, policy: UpdatePolicy, lagging: bool, now: float
) -> float | None:
    """The clock starts again with each success.

    It stands still while a healthy group only waits for room, as failing would end the wait.
    """
    goal = after.desired_canaries if after.awaits_promotion else after.desired
    only_waits = after.healthy == after.placed and not lagging
    if after.healthy >= goal or only_waits or not policy.progress_deadline:
        return None
    if before.deadline is None or after.healthy > before.healthy:
        return now + policy.progress_deadline
    return before.deadline


def _failure(progress: Progress, policy: UpdatePolicy, now: float) -> str | None:
    if progress.unhealthy and not policy.progress_deadline:
        return "has an unhealthy allocation"
    if progress.deadline is not None and progress.deadline <= now:
        return "made no progress before its deadline"
    return None


def _fail(snapshot: Snapshot, deployment: Deployment, reason: str, now: float) -> Change:
    job, stable = snapshot.job(deployment.job), snapshot.stable_jobs.get(deployment.job)
    reverts = any(_policy(job, name).auto_revert for name in deployment.groups)
    change = Change.of(_watcher(job))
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
        # With no stable version to fall back on, replacements ran this one outside the trial.
        if allocation.canary or (allocation.live and not allocation.deployment_id):
            change.put(replace(allocation, canary=False, deployment_id=deployment.id))
    change.put(_watcher(snapshot.job(deployment.job)))
    return change


def _active(snapshot: Snapshot, key: JobKey) -> Deployment:
    deployment = snapshot.deployments.get(snapshot.job(key).key)
    if deployment is None or not deployment.active:
        raise Refused(f'Job "{key.id}" has no deployment under way.')
    return deployment


def _policy(job: Job, name: str) -> UpdatePolicy:
    group = job.group(name)
    return (group and group.update) or UpdatePolicy()


def _watcher(job: Job) -> Trigger:
    return Trigger(job.key, "deployment-watcher", job.priority)
