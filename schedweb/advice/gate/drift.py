"""How the files and the cluster differ, in both directions."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from schedweb.advice.gate.report import Drift, UnfiledJob
from schedweb.domain.job import Job, JobKey
from schedweb.engine import Snapshot, as_registered, job_status, jobs
from schedweb.formats.job_changes import differences_from_file


def drift_of(snapshot: Snapshot, job: Job) -> Drift:
    """Comments, layout and what Nomad adds to a job by itself do not count."""
    current = snapshot.jobs.get(job.key)
    if current is None:
        return "new"
    written = replace(as_registered(snapshot, job), stopped=current.stopped)
    is_same = jobs.is_unchanged(written, current)
    if not is_same and written.document and current.document:
        is_same = not differences_from_file(written, current)
    if not is_same or written.pool != current.pool:
        return "changed"
    if job.stopped == current.stopped:
        return "same"
    return "stopped" if current.stopped else "changed"


def unfiled_jobs(
    snapshot: Snapshot, filed: Collection[JobKey], ignored: Collection[str]
) -> Iterator[UnfiledJob]:
    """Those that run or wait. A pattern in `ignored` is for `NAMESPACE/ID`, or for any `ID`."""
    for key, job in sorted(snapshot.jobs.items()):
        if key in filed or key.is_anonymous or job.parent_id or job_status(snapshot, key) == "dead":
            continue
        names = (key.id, f"{key.namespace}/{key.id}")
        if not any(fnmatchcase(name, pattern) for name in names for pattern in ignored):
            running = sum(each.is_serving for each in snapshot.allocations_of(key).values())
            yield UnfiledJob(key.id, key.namespace, job.type, running)
