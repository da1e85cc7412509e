"""Submitting, scaling, stopping and reverting jobs."""

from msgspec.structs import replace

from schedweb.domain.errors import Conflict, NotFound, Refused
from schedweb.domain.job import MAX_ALLOCATIONS, Job, JobKey, Source
from schedweb.domain.queue import Trigger
from schedweb.domain.schedule import next_launch
from schedweb.engine.evaluation import gangs
from schedweb.engine.evaluation.reconcile.steps import NOT_NEEDED
from schedweb.engine.lifecycle.admission import admit
from schedweb.engine.placement.volume_use import VolumeUse
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

_STATE = (
    *("version", "submitted_at", "created_at", "stable", "finished"),
    *("next_launch", "gang_state", "idempotency_token"),
)


def submit(snapshot: Snapshot, job: Job, now: float, expected_version: int | None = None) -> Change:
    """Store a job as its next version. An unchanged job in the same text keeps its version.

    `expected_version` is the version that the caller last saw, or -1 for none.
    """
    current = snapshot.jobs.get(job.key)
    if expected_version is not None and expected_version != (current.version if current else -1):
        found = f"is now at version {current.version}" if current else "does not exist any more"
        raise Conflict(f'Job "{job.id}" {found}.')
    job = admit(snapshot, job)
    _check_same_kind(job, current)
    return _store(snapshot, job, now)


def scale(
    snapshot: Snapshot, key: JobKey, group: str, count: int, now: float, strict: bool = False
) -> Change:
    job = snapshot.job(key)
    scaled = job.group(group)
    if scaled is None:
        names = ", ".join(each.name for each in job.groups)
        raise NotFound(f'Job "{job.id}" has no group "{group}". It has: {names}.')
    others = sum(each.count for each in job.groups) - scaled.count
    least, most = scaled.scaling or (0, MAX_ALLOCATIONS)
    most = min(most, MAX_ALLOCATIONS - others)
    if job.is_system and count not in (0, 1):
        raise Refused(f"A {job.type} job's count is 0 or 1, not {count}.")
    if not least <= count <= most:
        raise Refused(
            f'The count of group "{group}" must be from {least} to {most:,}, not {count}.'
        )
    if not can_scale(snapshot, key, strict):
        raise Refused(f'Job "{job.id}" cannot be scaled while its deployment is under way.')
    if job.is_batch and count == scaled.count:
        # Nomad makes a version here too, and so runs finished work again. Only its number is kept.
        return _renumber(snapshot, _gathering_again(job), now, "job-scaling")
    groups = tuple(replace(g, count=count) if g is scaled else g for g in job.groups)
    return _register(_next_version(snapshot, replace(job, groups=groups), now), "job-scaling")


def can_scale(snapshot: Snapshot, key: JobKey, strict: bool = False) -> bool:
    """A deployment that only waits for room does not stand in the way, unless `strict`."""
    deployment = snapshot.deployments.get(key)
    return not (deployment and deployment.active and (strict or key not in snapshot.waiting))


def stop(snapshot: Snapshot, key: JobKey, now: float) -> Change:
    job = snapshot.job(key)
    if not job.stopped:
        job = _next_version(snapshot, replace(job, stopped=True), now)
    return _register(job, "job-deregister")


def purge(snapshot: Snapshot, key: JobKey) -> Change:
    """Forget a job and its versions. Its allocations keep room and volumes until they end."""
    job = snapshot.job(key)
    change = gangs.released(snapshot, key, "released")
    change.purged_jobs.add(key)
    if snapshot.policy.mode == "reported":
        change.put(*VolumeUse(snapshot).with_claims_of(key))
    if key in snapshot.waiting:
        change.waiting[key] = None
    for allocation in snapshot.allocations_of(key).values():
        stopped = replace(allocation, desired="stop", reason=NOT_NEEDED)
        ended = stopped if allocation.live else allocation
        change.put(replace(ended, retired=True, keeps_volumes=False))
    change.put(Trigger(key, "job-deregister", job.priority))
    return change


def revert(snapshot: Snapshot, old_version: Job, now: float) -> Change:
    """Submit an earlier version again, as if its author had."""
    if snapshot.job(old_version.key).version == old_version.version:
        raise Refused(f'Version {old_version.version} of "{old_version.id}" is the current one.')
    return _store(snapshot, replace(old_version, stopped=False), now)


def reevaluate(snapshot: Snapshot, key: JobKey, force_reschedule: bool = False) -> Change:
    """`force_reschedule` replaces failed allocations now, unless rescheduling is off."""
    job = snapshot.job(key)
    if job.is_template:
        kind = "periodic" if job.periodic else "parameterized"
        raise Refused(f'Job "{job.id}" is {kind}: it has nothing of its own to evaluate.')
    change = Change.of(Trigger(key, "job-register", job.priority))
    for allocation in snapshot.allocations_of(key).values() if force_reschedule else ():
        group = job.group(allocation.group)
        if (
            allocation.status == "failed"
            and allocation.desired == "run"
            and group
            and group.reschedule
        ):
            change.put(replace(allocation, force_reschedule=True))
    return change


def is_unchanged(job: Job, current: Job) -> bool:
    """Whether the two say the same, however they were written."""
    if not job.fingerprint:
        return _in_state_of(current, job) == current

    def summary(of: Job) -> tuple[object, ...]:
        return of.fingerprint, of.stopped, [group.count for group in of.groups]

    return summary(job) == summary(current)


def upcoming_launch(job: Job, after: float) -> float | None:
    periodic = job.periodic
    launches = periodic and periodic.enabled and not job.stopped and not job.parameterized
    return next_launch(periodic, after) if periodic and launches else None


def _store(snapshot: Snapshot, job: Job, now: float) -> Change:
    """A version's text is never replaced, so a new text of the same job is a version too."""
    current = snapshot.jobs.get(job.key)
    if current is None or not is_unchanged(job, current):
        return _register(_next_version(snapshot, job, now), "job-register")
    current = _gathering_again(current)
    if job.source is None or (current.source and _is_same_text(job.source, current.source)):
        return _register(current, "job-register")
    rewritten = _in_state_of(current, job)
    if current.source is None:
        return _register(rewritten, "job-register")
    return _renumber(snapshot, rewritten, now, "job-register")


def _renumber(snapshot: Snapshot, job: Job, now: float, reason: str) -> Change:
    """Make the next version of a job that says what the current one does.

    It takes over that version's allocations and deployment as they stand, so that the reconciler
    finds nothing to update, roll out or run again.
    """
    version = job.version + 1
    change = _register(replace(job, version=version, submitted_at=now), reason)
    for each in (*snapshot.allocations_of(job.key).values(), snapshot.deployments.get(job.key)):
        if each and each.version == job.version:
            change.put(replace(each, version=version))
    return change


def _is_same_text(one: Source, other: Source) -> bool:
    """Line endings do not count, since a browser changes them."""

    def content(of: Source) -> tuple[object, ...]:
        return of.text.splitlines(), of.var_file.splitlines(), of.variables, of.files

    return content(one) == content(other)


def _gathering_again(job: Job) -> Job:
    return replace(job, gang_state="gathering") if job.gang_state == "failed" else job


def _in_state_of(current: Job, job: Job) -> Job:
    return replace(job, **{name: getattr(current, name) for name in _STATE})


def _check_same_kind(job: Job, current: Job | None) -> None:
    if current is None:
        return
    advice = "Purge it first, or give the new job another name."
    if job.type != current.type:
        raise Refused(
            f'The type of "{job.id}" cannot change from {current.type} to {job.type}. {advice}'
        )
    for kind in ("periodic", "parameterized"):
        if bool(getattr(job, kind)) != bool(getattr(current, kind)):
            raise Refused(f'Whether "{job.id}" is {kind} cannot change. {advice}')


def _next_version(snapshot: Snapshot, job: Job, now: float) -> Job:
    current = snapshot.jobs.get(job.key)
    running = any(allocation.live for allocation in snapshot.allocations_of(job.key).values())
    return replace(
        job,
        version=current.version + 1 if current else 0,
        submitted_at=now,
        created_at=current.created_at if current else now,
        idempotency_token=(current or job).idempotency_token,
        stable=False,
        finished=False,
        next_launch=upcoming_launch(job, now),
        gang_state="started" if job.gang and running else "gathering",
    )


def _register(job: Job, reason: str) -> Change:
    return (
        Change.of(job)
        if job.is_template
        else Change.of(job, Trigger(job.key, reason, job.priority))
    )
