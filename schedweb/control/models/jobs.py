"""Jobs, their versions, and what became of them."""

from functools import cached_property, lru_cache

import msgspec
import zstandard
from django.db import models
from msgspec.structs import replace

from schedweb.control.models.clusters import JobRow, choices_of, decoded
from schedweb.control.models.journal import JournalText
from schedweb.domain import allocation, deployment, job
from schedweb.engine import no_evictor

Text = tuple[str, job.Source | None]  # a job's document and source


def unpack_text(data: bytes | memoryview) -> Text:
    return msgspec.json.decode(zstandard.decompress(data), type=Text)


@lru_cache(maxsize=32)  # so that children which are read at different times share it too
def shared_text(cluster_id: int, digest: str) -> Text:
    return unpack_text(bytes(JournalText.objects.get(cluster_id=cluster_id, digest=digest).data))


def with_shared_text(bare: job.Job, text: Text) -> job.Job:
    return replace(bare, document=text[0], source=text[1])


class Job(JobRow):
    """The heading of a job's newest version."""

    name = models.TextField(blank=True)
    type = models.TextField(choices=choices_of(job.JobType))
    priority = models.IntegerField()
    version = models.BigIntegerField()
    stopped = models.BooleanField()
    parent_id = models.TextField("parent", blank=True)
    submitted_at = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cluster", "job_id", "namespace"], name="job_key")
        ]

    def __str__(self) -> str:
        return self.job_id


class JobVersion(JobRow):
    """One version of a job, with its document and its source."""

    version = models.BigIntegerField()
    stable = models.BooleanField()
    stopped = models.BooleanField()
    submitted_at = models.FloatField()
    submitted_by = models.TextField(blank=True, help_text="Empty if the scheduler made it.")
    mapping_version = models.IntegerField(
        db_default=0, help_text="Of the mapping that derived its fields from its document."
    )
    text_digest = models.TextField(
        blank=True, db_default="", help_text="Names its document and source, if they are shared."
    )
    data = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["cluster", "job_id", "namespace", "version"], name="job_version_key"
            )
        ]
        indexes = [
            models.Index(fields=["cluster", "modify_index"], name="job_version_changes"),
            models.Index(fields=["mapping_version"], name="job_version_mapping"),
        ]

    def __str__(self) -> str:
        return f"{self.job_id}, version {self.version}"

    @cached_property
    def value(self) -> job.Job:
        stored = msgspec.json.decode(self.data, type=job.Job)
        if not self.text_digest:
            return stored
        return with_shared_text(stored, shared_text(self.cluster_id, self.text_digest))


class Allocation(JobRow):
    allocation_id = models.TextField("allocation id")
    name = models.TextField()
    group = models.TextField()
    node_id = models.TextField("node id")
    node_name = models.TextField("node", help_text="The node's name when this was placed.")
    evaluation_id = models.TextField("evaluation", blank=True)
    version = models.BigIntegerField()
    desired = models.TextField(choices=choices_of(allocation.Desired))
    status = models.TextField(choices=choices_of(allocation.Status))
    is_history = models.BooleanField(help_text="It can no longer bear on any decision.")
    data = models.TextField()
    value = decoded(allocation.Allocation)

    MAY_NAME_OTHERS = ("data",)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cluster", "allocation_id"], name="allocation_key")
        ]
        indexes = [
            models.Index(fields=["cluster", "modify_index"], name="allocation_changes"),
            models.Index(fields=["cluster", "job_id"], name="allocation_by_job"),
            models.Index(fields=["cluster", "node_id"], name="allocation_by_node"),
        ]

    def __str__(self) -> str:
        return self.name

    def make_anonymous(self) -> None:
        value = self.value
        if value.evicted_by:
            evictors = Allocation.objects.filter(cluster=self.cluster)
            if not evictors.filter(allocation_id=value.evicted_by).exists():
                value = no_evictor(value)
        if value.reservation:
            value = replace(value, reservation="", hold_id="")
        if value is not self.value:
            self.value, self.data = value, msgspec.json.encode(value).decode()


class Deployment(JobRow):
    deployment_id = models.TextField("deployment id")
    version = models.BigIntegerField()
    status = models.TextField(choices=choices_of(deployment.DeploymentStatus))
    created_at = models.FloatField()
    data = models.TextField()
    value = decoded(deployment.Deployment)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cluster", "deployment_id"], name="deployment_key")
        ]
        indexes = [
            models.Index(fields=["cluster", "modify_index"], name="deployment_changes"),
            models.Index(fields=["cluster", "job_id"], name="deployment_by_job"),
        ]

    def __str__(self) -> str:
        return f"{self.job_id}, version {self.version}"
