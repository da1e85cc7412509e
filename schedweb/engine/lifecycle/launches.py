"""The child jobs of periodic and parameterized jobs."""

import hashlib
from collections.abc import Mapping
from itertools import count

from msgspec.structs import replace

from schedweb.domain.errors import Refused
from schedweb.domain.job import Job, JobKey
from schedweb.engine.change import Change
from schedweb.engine.lifecycle.jobs import submit, upcoming_launch
from schedweb.engine.snapshot import Snapshot
from schedweb.engine.status import job_status

MAX_PAYLOAD = 16 * 1024


def dispatch(
    snapshot: Snapshot, key: JobKey, meta: Mapping[str, str], payload: bytes, now: float, nonce: str
) -> Change:
    """`nonce` tells apart the dispatches of one second."""
    job = snapshot.job(key)
    _check_dispatch(job, meta, payload)
    suffix = hashlib.sha256(nonce.encode()).hexdigest()[:8]
    child = _child(job, f"{job.id}/dispatch-{int(now)}-{suffix}")
    child = replace(child, parameterized=None, dispatched=True, meta=job.meta | dict(meta))
    return submit(snapshot, replace(child, payload=payload), now)


def launch(snapshot: Snapshot, key: JobKey, now: float) -> Change:
    """Launch a periodic job now, whatever its schedule says."""
    job = snapshot.job(key)
    if job.periodic is None:
        raise Refused(f'Job "{job.id}" is not periodic.')
    if job.parameterized:
        raise Refused(f'Job "{job.id}" is parameterized: only its dispatches are periodic.')
    if job.stopped:
        raise Refused(f'Periodic job "{job.id}" is stopped.')
    ids = (f"{job.id}/periodic-{second}" for second in count(int(now)))
    child_id = next(id for id in ids if JobKey(job.namespace, id) not in snapshot.jobs)
    return submit(snapshot, replace(_child(job, child_id), periodic=None), now)


def launch_due(snapshot: Snapshot, job: Job, now: float) -> Change:
    """Launch once, however many times were missed, and set the next time."""
    change = Change.of(replace(job, next_launch=upcoming_launch(job, now)))
    overlaps = job.periodic and job.periodic.prohibit_overlap and _has_running_child(snapshot, job)
    if not overlaps:
        change.absorb(launch(snapshot, job.key, now))
    return change


def _has_running_child(snapshot: Snapshot, parent: Job) -> bool:
    def unfinished(child: Job) -> bool:
        not_yet_placed = child.key not in snapshot.allocations and child.submitted_at >= just_now
        return job_status(snapshot, child.key, evaluating=not_yet_placed) != "dead"

    just_now = (parent.next_launch or 0) - 60
    family = (parent.namespace, parent.id)
    return any(
        unfinished(j) for j in snapshot.jobs.values() if (j.namespace, j.parent_id) == family
    )


def _child(parent: Job, child_id: str) -> Job:
    return replace(parent, id=child_id, name=child_id, parent_id=parent.id)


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
