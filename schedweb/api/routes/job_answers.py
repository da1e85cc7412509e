"""How a job is shown."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from schedweb.api.answers import filled, without
from schedweb.control.models import Evaluation
from schedweb.control.selectors.drift import job_revision
from schedweb.control.selectors.job_health import condition_of
from schedweb.control.selectors.jobs import JobSummary
from schedweb.domain import job as domain
from schedweb.domain.operators import distinct_hosts_setting, switches_on
from schedweb.formats.nomad.job_documents import without_secrets
from schedweb.jobspec import job_document


class Job(Struct):
    """`status` is pending, running or dead, and `condition` is the word that the pages show.

    `placed` counts those of `wanted` that have a place, which `canaries` beside them do not add
    to. `queued` allocations wait for room.
    """

    id: str
    namespace: str
    name: str
    type: domain.JobType
    priority: int
    version: int
    status: str
    condition: str
    stopped: bool
    parent: str | None
    submitted_at: float
    wanted: int
    placed: int
    canaries: int
    queued: int

    @classmethod
    def of(cls, summary: JobSummary) -> "Job":
        job = summary.job
        return filled(
            Job,
            job,
            name=job.name or job.id,
            status=summary.status,
            condition=condition_of(summary),
            parent=job.parent_id or None,
            wanted=summary.wanted,
            placed=summary.placed,
            canaries=summary.canaries,
            queued=summary.queued,
        )


# The fingerprint is a hash of the tasks' configuration, secrets included.
class Group(without(domain.Group, "GroupFields", "fingerprint")):  # type: ignore[misc]
    """`distinct_hosts` is what the group itself says: true, false, or null for nothing."""

    distinct_hosts: bool | None


class GroupCounts(Struct):
    wanted: int
    running: int
    starting: int
    complete: int
    failed: int
    queued: int
    placed: int
    canaries: int
    evicted: int
    exited: int
    unknown: int


class WholeJob(Job):
    """`evaluation` is the last that was decided, and `summary` is what it found at `decided_at`.

    Send `revision` back with a change, which is refused if the job has changed since.
    `document` is the whole job in Nomad's JSON; for viewers, only what bears on scheduling.
    """

    evaluation: str | None
    summary: str
    decided_at: float | None
    revision: str
    deployment: str | None
    counts: dict[str, GroupCounts]
    next_launch: float | None
    gang_state: Literal["gathering", "started", "failed"] | None
    datacenters: list[str]
    pool: str
    distinct_hosts: bool | None
    constraints: list[domain.Constraint]
    affinities: list[domain.Affinity]
    spreads: list[domain.Spread]
    periodic: domain.Periodic | None
    parameterized: domain.Parameterized | None
    gang: domain.Gang | None
    groups: list[Group]
    document: dict[str, Any]


def whole_job(summary: JobSummary, latest: Evaluation | None, *, sees_sources: bool) -> WholeJob:
    job = summary.job
    return filled(
        WholeJob,
        job,
        **asdict(Job.of(summary)),
        evaluation=latest.evaluation_id if latest else None,
        summary=latest.summary if latest else "",
        decided_at=latest.decided_at if latest else None,
        revision=job_revision(job.key, job).token,
        deployment=summary.deployment.id if summary.deployment else None,
        counts={name: GroupCounts(*counts) for name, counts in summary.groups.items()},
        gang_state=job.gang_state if job.gang else None,
        distinct_hosts=_distinct_hosts(job),
        groups=[filled(Group, g, distinct_hosts=_distinct_hosts(g)) for g in job.groups],
        document=shown_document(job, sees_sources=sees_sources),
    )


def shown_document(job: domain.Job, *, sees_sources: bool) -> dict[str, Any]:
    document = job_document(job)
    return document if sees_sources else without_secrets(document)


def _distinct_hosts(owner: domain.Job | domain.Group) -> bool | None:
    setting = distinct_hosts_setting(owner.constraints)
    return switches_on(setting) if setting else None
