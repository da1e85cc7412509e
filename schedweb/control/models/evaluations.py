"""The queue, and the record of what was decided."""

from functools import lru_cache
from typing import Any, Literal

from django.db import models

from schedweb.control.models.clusters import (
    Cluster,
    ClusterRow,
    InNamespace,
    JobRow,
    choices_of,
    decoded,
)
from schedweb.domain import queue
from schedweb.domain.job import JobKey
from schedweb.engine import Aliases, anonymous_record, archive
from schedweb.explain.events.anonymous import ABOUT_OWN_JOB, plain_message
from schedweb.explain.summary import summary

EvaluationStatus = Literal["pending", "blocked", "complete", "failed", "canceled"]


class Evaluation(JobRow):
    """A request to decide about a job or a reservation, and later its outcome.

    It is pending until it is committed, then complete even if it fell short. What is left waits as
    a blocked evaluation, which turns pending when woken and blocked again if it places nothing.
    """

    evaluation_id = models.TextField("evaluation id")
    job_type = models.TextField(blank=True, help_text='A job\'s type, or "reservation".')
    priority = models.IntegerField()
    trigger = models.TextField(help_text="Nomad's name for what asked for it.")
    status = models.TextField(choices=choices_of(EvaluationStatus))
    created_at = models.FloatField()
    queued_at = models.FloatField(help_text="Its age in the queue. Woken work keeps its own.")
    due_at = models.FloatField(null=True, blank=True, help_text="It must not run before this.")
    backoff_until = models.FloatField(
        null=True, blank=True, help_text="Until this it runs only if nothing else is due."
    )
    starts = models.IntegerField(default=0, help_text="Attempts after a worker had died.")
    previous_id = models.TextField("previous", blank=True, help_text="The one that left this.")
    blocked_id = models.TextField("blocked", blank=True, help_text="The one that this left.")

    decided_at = models.FloatField(null=True, blank=True)
    seconds = models.FloatField(null=True, blank=True, help_text="How long deciding took.")
    version = models.BigIntegerField(null=True, blank=True, help_text="Of the job, as decided.")
    deployment_id = models.TextField("deployment", blank=True)
    fits = models.BooleanField(null=True, blank=True)
    wanted = models.BigIntegerField(default=0)
    placed = models.BigIntegerField(default=0, help_text="Of those wanted, how many have a place.")
    placements = models.IntegerField(default=0, help_text="New allocations.")
    evictions = models.IntegerField(default=0)
    summary = models.TextField(blank=True)
    cause = models.TextField(blank=True, help_text="Why it failed or was canceled.")

    MAY_NAME_OTHERS = ("summary",)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cluster", "evaluation_id"], name="evaluation_key")
        ]
        indexes = [
            models.Index(fields=["status", "cluster", "job_id"], name="evaluation_queue"),
            models.Index(fields=["cluster", "job_id"], name="evaluation_by_job"),
            models.Index(fields=["cluster", "create_index"], name="evaluation_by_age"),
        ]

    def __str__(self) -> str:
        return f"{self.evaluation_id[:8]} of {self.job_id}"

    def make_anonymous(self) -> None:
        """Only a decision that fell short says who was in its way."""
        if self.summary and not (self.fits and self.status == "complete"):
            attempt = self.previous_id if self.decided_at is None else self.evaluation_id
            words = (self.key, "FailedScheduling", self.summary, attempt)
            self.summary = anonymous_message(self.cluster, *words)


class DecisionRecord(ClusterRow):
    """An evaluation's record, as `engine.archive` packs it."""

    evaluation_id = models.TextField("evaluation")
    digests = models.TextField(blank=True, help_text="Of the blobs that it needs.")
    data = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cluster", "evaluation_id"], name="record_key")
        ]

    def __str__(self) -> str:
        return f"record of {self.evaluation_id[:8]}"


class Blob(ClusterRow):
    """A part that many records share, such as the nodes' names, stored once by its digest."""

    digest = models.TextField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "digest"], name="blob_key")]

    def __str__(self) -> str:
        return self.digest


class Waiting(JobRow):
    """A job, gang or reservation that is parked until a change could help it."""

    priority = models.IntegerField()
    since = models.FloatField()
    evaluation_id = models.TextField("last attempt", blank=True)
    data = models.TextField()
    value = decoded(queue.Waiting)

    class Meta:
        verbose_name = verbose_name_plural = "waiting work"
        constraints = [
            models.UniqueConstraint(fields=["cluster", "job_id", "namespace"], name="waiting_key")
        ]
        indexes = [models.Index(fields=["cluster", "modify_index"], name="waiting_changes")]

    def __str__(self) -> str:
        return self.job_id


def anonymous_message(
    cluster: Cluster, key: JobKey, reason: str, stored: str, evaluation_id: str
) -> str:
    """The words of an event about one of the reader's jobs, made afresh if they may name others."""
    if reason in ABOUT_OWN_JOB:
        return stored
    if reason == "Preempted":
        evictor = Evaluation.objects.filter(cluster=cluster, evaluation_id=evaluation_id)
        if evaluation_id and evictor.exists():
            return stored
    if reason == "FailedScheduling" and (aliases := cluster.aliases):
        return _summary(cluster.pk, evaluation_id, aliases, stored) or plain_message(reason, key)
    return plain_message(reason, key)


@lru_cache(maxsize=4096)
def _summary(cluster_id: int, evaluation_id: str, aliases: Aliases, stored: str) -> str:
    """From the record, if that is kept. `stored` tells apart the attempts that share an id."""
    records = DecisionRecord.objects.filter(cluster_id=cluster_id, evaluation_id=evaluation_id)
    if (row := records.first()) is None:
        return ""
    needed = row.digests.split()
    found = Blob.objects.filter(cluster_id=cluster_id, digest__in=needed)
    blobs = {blob.digest: bytes(blob.data) for blob in found}
    if len(blobs) < len(needed):  # it has just been pruned
        return ""
    record = archive.unpack(bytes(row.data), blobs.__getitem__)
    return "" if aliases.hides(record.job) else summary(anonymous_record(record, aliases))


class JobEvent(InNamespace):
    """For a table of events. An eviction links to its evictor's evaluation, which may be hidden."""

    def anonymous_words(self: Any, reason: str, stored: str) -> str:
        key = JobKey(self.namespace, self.job_id or "")
        words = anonymous_message(self.cluster, key, reason, stored, self.evaluation_id)
        if words != stored and reason != "FailedScheduling":
            self.evaluation_id = ""
        return words
