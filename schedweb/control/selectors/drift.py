"""What has befallen a job since someone began to edit it, or since its source was written."""

from typing import NamedTuple

from schedweb.control.models import Cluster, JobVersion
from schedweb.control.revisions import Revision, Value, fingerprint
from schedweb.control.selectors.jobs import job_versions
from schedweb.domain.job import Group, Job, JobKey
from schedweb.jobspec import JobRefused, read_job


class Overtaken(NamedTuple):
    newest: Job
    by: str  # empty if the scheduler made it
    seen: Job | None  # None if the job was new then, or that version is no longer kept


class Scaled(NamedTuple):
    group: Group  # as edited
    written: int
    running: int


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


def overtaken(cluster: Cluster, current: Job, seen_version: int) -> Overtaken | None:
    if current.version == seen_version:
        return None
    found = job_versions(cluster, current.key).filter(version__in=[current.version, seen_version])
    rows: dict[int, JobVersion] = {row.version: row for row in found}
    newest, seen = rows.get(current.version), rows.get(seen_version)
    return Overtaken(current, newest.submitted_by if newest else "", seen.value if seen else None)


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
