"""How a job has changed since someone began to edit it, or since its source was written."""

from typing import NamedTuple

from msgspec.structs import replace

from schedweb.control.models import Cluster
from schedweb.control.revisions import Revision, Value, fingerprint
from schedweb.control.selectors.jobs import job_versions
from schedweb.domain.job import Group, Job, JobKey
from schedweb.engine import jobs
from schedweb.formats.job_changes import FieldChange, differences_from_file
from schedweb.jobspec import JobRefused, read_job


class NewerVersion(NamedTuple):
    """A version that was submitted after the author read the job."""

    newest: Job
    by: str  # empty if the scheduler made it
    seen: Job | None  # None if the job was new then, or that version is no longer kept
    is_remade: bool  # the job that was read has been purged, and this is another of its name
    token: str  # of the newest


class Scaled(NamedTuple):
    group: Group  # as edited
    written: int
    running: int


class SourceDrift(NamedTuple):
    changes: list[FieldChange]  # from what the text says to what the job has
    problem: str = ""  # why the text cannot be read


def source_drift(job: Job) -> SourceDrift | None:
    """None if the job is what its source says. Nomad keeps the old text with a changed job."""
    if job.source is None or job.parent_id:  # a launched job has its parent's text
        return None
    try:
        written = read_job(job.source).job
    except JobRefused as refusal:
        return SourceDrift([], str(refusal))
    if (written.fingerprint, _counts(written)) == (job.fingerprint, _counts(job)):
        return None
    written = replace(written, namespace=job.namespace, stopped=job.stopped)
    changes = differences_from_file(written, job)
    return SourceDrift(changes) if changes else None


def job_revision(key: JobKey, job: Job | None) -> Revision:
    """What an author reads of a job, or that there is none of that name.

    It leaves out what the scheduler changes within a version, such as `stable`.
    """
    subject = f'The job "{key.id}"'
    if job is None:
        return Revision(subject, "", {})
    values: dict[str, Value] = {
        "Version": str(job.version),
        "Stopped": job.stopped,
        "Counts": [f"{group.name}: {group.count}" for group in job.groups],
        "Content": fingerprint(job.fingerprint, job.source),
    }
    return Revision(subject, fingerprint(key, float(job.created_at)), values)


def newer_version(cluster: Cluster, current: Job, token: str) -> NewerVersion | None:
    """None while the token is still that of the current job."""
    now = job_revision(current.key, current)
    read = Revision.of_token(token) or job_revision(current.key, None)
    if read == now:
        return None
    versions = job_versions(cluster, current.key)
    by = versions.filter(version=current.version).values_list("submitted_by", flat=True).first()
    seen = None
    if read.incarnation == now.incarnation:
        row = versions.filter(version=int(str(read.values["Version"]))).first()
        seen = row.value if row and job_revision(current.key, row.value) == read else None
    is_remade = read.incarnation not in ("", now.incarnation)
    return NewerVersion(current, by or "", seen, is_remade, now.token)


def was_stored(token: str) -> bool:
    """Whether the token is of a job, and not of the absence of one."""
    read = Revision.of_token(token)
    return bool(read and read.incarnation)


def is_stored(job: Job, current: Job) -> bool:
    """Whether submitting the job would leave the current one, and its text, as they are."""
    return job.source == current.source and jobs.is_unchanged(job, current)


def scaled_since_written(current: Job, edited: Job) -> list[Scaled]:
    """The groups that were scaled, and whose count the edited job would change again."""
    running = _counts(current)
    changed = [
        group for group in edited.groups if running.get(group.name) not in (None, group.count)
    ]
    if not changed or current.source is None:
        return []
    try:
        written = _counts(read_job(current.source).job)
    except JobRefused:
        return []
    return [
        Scaled(group, written[group.name], running[group.name])
        for group in changed
        if written.get(group.name) not in (None, running[group.name])
    ]


def _counts(job: Job) -> dict[str, int]:
    return {group.name: group.count for group in job.groups}
