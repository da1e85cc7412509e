"""What happened in a cluster, and who asked for it."""

from django.db import models

from schedweb.control.models.clusters import ClusterRow
from schedweb.control.models.evaluations import JobEvent

MAX_MESSAGE_BYTES = 1024


def _findable_by(field: str) -> models.Index:
    """An index over only those events that name such an object."""
    return models.Index(
        fields=["cluster", field],
        condition=models.Q(**{f"{field}__isnull": False}),
        name=f"event_by_{field}",
    )


class Event(JobEvent, ClusterRow):
    """Something that happened `count` times. A link to an object is null if there is none."""

    type = models.TextField(choices=[("Normal", "Normal"), ("Warning", "Warning")])
    reason = models.TextField()
    object = models.TextField()
    message = models.TextField()
    count = models.BigIntegerField(default=1)
    first_at = models.FloatField()
    last_at = models.FloatField()
    fingerprint = models.TextField(help_text="Repeats share it.")

    namespace = models.TextField(blank=True)
    job_id = models.TextField("job", null=True, blank=True)  # noqa: DJ001
    node_id = models.TextField("node", null=True, blank=True)  # noqa: DJ001
    allocation_id = models.TextField("allocation", null=True, blank=True)  # noqa: DJ001
    reservation = models.TextField(null=True, blank=True)  # noqa: DJ001
    evaluation_id = models.TextField("evaluation", blank=True)

    MAY_NAME_OTHERS = ("message",)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "fingerprint"], name="event_key")]
        indexes = [
            models.Index(fields=["cluster", "last_at"], name="event_timeline"),
            *map(_findable_by, ("job_id", "node_id", "allocation_id", "reservation")),
        ]

    def __str__(self) -> str:
        return f"{self.reason} {self.object}"

    def make_anonymous(self) -> None:
        self.message = self.anonymous_words(self.reason, self.message)


class AuditEntry(models.Model):
    """Names are kept as text, so that an entry outlives its user and its cluster."""

    at = models.FloatField(db_index=True)
    username = models.TextField("user", blank=True, help_text="Empty for the command line.")
    cluster_name = models.TextField("cluster", blank=True)
    action = models.TextField()
    target = models.TextField(blank=True)
    detail = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "audit trail"

    def __str__(self) -> str:
        return f"{self.action} {self.target}"
