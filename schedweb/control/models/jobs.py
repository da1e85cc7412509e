"""Jobs, their versions, and what became of them."""

from django.db import models

from schedweb.control.models.clusters import JobRow, choices_of, decoded
from schedweb.domain import allocation, deployment, job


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
    data = models.TextField()
    value = decoded(job.Job)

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
