"""A job's versions and deployments, and how it is doing."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet

from schedweb.advice.origins.trials import lacking
from schedweb.control import models
from schedweb.control.models import Cluster, JobVersion
from schedweb.control.selectors.journal import pending_then
from schedweb.control.selectors.rows import row_get
from schedweb.control.store.queries import pending_jobs
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.deployment import Deployment
from schedweb.domain.errors import NotFound
from schedweb.domain.job import Job, JobKey
from schedweb.domain.queue import Waiting
from schedweb.engine import Counts, group_counts, job_status

_MAX_VERSION = 2**63 - 1


@dataclass(frozen=True, slots=True)
class JobSummary:
    """A job with the counts of its allocations, its deployment and its place in the queue."""

    job: Job
    status: str  # Nomad's word: pending, running or dead
    groups: dict[str, Counts]
    deployment: Deployment | None  # the newest
    waiting: Waiting | None
    evaluating: bool  # it has a pending evaluation

    @property
    def wanted(self) -> int:
        return sum(counts.wanted for counts in self.groups.values())

    @property
    def placed(self) -> int:
        """Of those wanted: the ones that run, are starting or, for batch work, have finished."""
        return sum(counts.placed for counts in self.groups.values())

    @property
    def missing(self) -> int:
        """Those that it lacks, counting the ones of an update that wait for room."""
        return sum(map(lacking, self.groups.values()))

    @property
    def canaries(self) -> int:
        return sum(counts.canaries for counts in self.groups.values())

    @property
    def rollout(self) -> Deployment | None:
        """The deployment of the job's present version."""
        deployment = self.deployment
        return deployment if deployment and deployment.version == self.job.version else None

    @property
    def queued(self) -> int:
        return sum(counts.queued for counts in self.groups.values())


def job_summaries(cluster: Cluster, keys: Iterable[JobKey] | None = None) -> list[JobSummary]:
    """For these jobs in this order, or for all by name. It costs one query, however many."""
    snapshot = snapshot_of(cluster)
    if cluster.past:
        evaluating = set(pending_then(cluster).values_list("namespace", "job_id"))
    else:
        evaluating = pending_jobs(cluster.pk)
    return [
        JobSummary(
            job=job,
            status=job_status(snapshot, key, evaluating=key in evaluating),
            groups=group_counts(snapshot, job),
            deployment=snapshot.deployments.get(key),
            waiting=snapshot.waiting.get(key),
            evaluating=key in evaluating,
        )
        for key in (sorted(snapshot.jobs) if keys is None else keys)
        if (job := snapshot.jobs.get(key))
    ]


def job_summary(cluster: Cluster, key: JobKey) -> JobSummary:
    for summary in job_summaries(cluster, [key]):
        return summary
    raise NotFound(_no_job(key))


def job_get(cluster: Cluster, key: JobKey) -> models.Job:
    """The row, for its indexes. The job itself is `snapshot_of(cluster).job(key)`."""
    return row_get(models.Job, cluster, _no_job(key), namespace=key.namespace, job_id=key.id)


def job_versions(cluster: Cluster, key: JobKey) -> QuerySet[JobVersion]:
    own = JobVersion.objects.filter(cluster=cluster, namespace=key.namespace, job_id=key.id)
    return own.order_by("-version")


def job_version_get(cluster: Cluster, key: JobKey, version: int) -> JobVersion:
    missing = f'Job "{key.id}" has no version {version}.'
    if not 0 <= version <= _MAX_VERSION:
        raise NotFound(missing)
    return row_get(
        JobVersion, cluster, missing, namespace=key.namespace, job_id=key.id, version=version
    )


def deployment_get(cluster: Cluster, deployment_id: str) -> models.Deployment:
    missing = f'There is no deployment "{deployment_id}".'
    return row_get(models.Deployment, cluster, missing, deployment_id=deployment_id)


def _no_job(key: JobKey) -> str:
    where = "" if key.namespace == "default" else f' in namespace "{key.namespace}"'
    return f'There is no job "{key.id}"{where}.'
