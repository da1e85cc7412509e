"""The child jobs of periodic and parameterized jobs."""

import hashlib
from collections.abc import Mapping
from itertools import count

from msgspec.structs import replace

from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.job import Job, JobKey
from schedweb.engine.lifecycle.jobs import submit, upcoming_launch
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.engine.state.status import job_status

MAX_PAYLOAD = 16 * 1024


def dispatch(
    snapshot: Snapshot,
    key: JobKey,
    meta: Mapping[str, str],
    payload: bytes,
    now: float,
    nonce: str,
    token: str = "",
    strict: bool = False,
) -> Change:
    """`nonce` tells apart the dispatches of one second. A `token` that a child has starts nothing.

    With `strict`, that child must have been given the same meta and payload.
    """
    job = snapshot.job(key)
    _check_dispatch(job, meta, payload)
    if earlier := child_with_token(snapshot, key, token):
        if strict and not _was_given(earlier, job, meta, payload):
            raise Conflict(
                f'That idempotency token dispatched "{earlier.id}", with other meta or another'
                " payload. Nothing was dispatched."
            )
        return Change()
    suffix = hashlib.sha256(nonce.encode()).hexdigest()[:8]
    child = _child(job, f"{job.id}/dispatch-{int(now)}-{suffix}", token)
    child = replace(child, parameterized=None, dispatched=True, meta=job.meta | dict(meta))
    return submit(snapshot, replace(child, payload=payload), now)


def launch(snapshot: Snapshot, key: JobKey, now: float, token: str = "") -> Change:
    """Launch a periodic job now, whatever its schedule says, unless a child has that `token`."""
    job = snapshot.job(key)
    if job.periodic is None:
        raise Refused(f'Job "{job.id}" is not periodic.')
    if job.parameterized:
        raise Refused(f'Job "{job.id}" is parameterized: only its dispatches are periodic.')
    if job.stopped:
        raise Refused(f'Periodic job "{job.id}" is stopped.')
    if child_with_token(snapshot, key, token):
        return Change()
    ids = (f"{job.id}/periodic-{second}" for second in count(int(now)))
    child_id = next(id for id in ids if JobKey(job.namespace, id) not in snapshot.jobs)
    return submit(snapshot, replace(_child(job, child_id, token), periodic=None), now)


def launch_due(snapshot: Snapshot, job: Job, now: float) -> Change:
    """Launch once, however many times were missed, and set the next time."""
    change = Change.of(replace(job, next_launch=upcoming_launch(job, now)))
    overlaps = job.periodic and job.periodic.prohibit_overlap and _has_running_child(snapshot, job)
    if not overlaps:
        change.absorb(launch(snapshot, job.key, now))
    return change


def child_with_token(snapshot: Snapshot, parent: JobKey, token: str) -> Job | None:
    """The child that a request with this idempotency token started, until that is purged."""
    if not token:
        return None
    wanted = (token, parent.namespace, parent.id)
    jobs = snapshot.jobs.values()
    return next(
        (j for j in jobs if (j.idempotency_token, j.namespace, j.parent_id) == wanted), None
    )


def _was_given(child: Job, parent: Job, meta: Mapping[str, str], payload: bytes) -> bool:
    """Only the keys that a dispatch may set count: the parent's own meta may have changed since."""
    assert parent.parameterized is not None
    declared = (*parent.parameterized.meta_required, *parent.parameterized.meta_optional)
    given = parent.meta | dict(meta)
    return child.payload == payload and all(child.meta.get(k) == given.get(k) for k in declared)


def _has_running_child(snapshot: Snapshot, parent: Job) -> bool:
    def unfinished(child: Job) -> bool:
        not_yet_placed = child.key not in snapshot.allocations and child.submitted_at >= just_now
        return job_status(snapshot, child.key, evaluating=not_yet_placed) != "dead"

    just_now = (parent.next_launch or 0) - 60
    family = (parent.namespace, parent.id)
    return any(
        unfinished(j) for j in snapshot.jobs.values() if (j.namespace, j.parent_id) == family
    )


def _child(parent: Job, child_id: str, token: str) -> Job:
    return replace(parent, id=child_id, name=child_id, parent_id=parent.id, idempotency_token=token)


def _check_dispatch(job: Job, meta: Mapping[str, str], payload: bytes) -> None:
    declared = job.parameterized
    if declared is None:
        raise Refused(f'Job "{job.id}" is not parameterized.')
    if job.stopped:
        raise Refused(f'Job "{job.id}" is stopped.')
    if missing := sorted(set(declared.meta_required) - set(meta)):
        raise Refused(f"The dispatch lacks required meta: {', '.join(missing)}.")
    if unknown := sorted(set(meta) - {*declared.meta_required, *declared.meta_optional}):
        raise Refused(f"The job does not declare this meta: {', '.join(unknown)}.")
    if declared.payload == ("forbidden" if payload else "required"):
        raise Refused(f"A payload is {declared.payload} for this job.")
    if len(payload) > MAX_PAYLOAD:
        raise Refused(f"The payload has {len(payload):,} bytes; the limit is {MAX_PAYLOAD:,}.")
