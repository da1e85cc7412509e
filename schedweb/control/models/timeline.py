"""The history as people read it: the lines of the timeline, and the points of the charts."""

from django.db import models

from schedweb.control.models.clusters import ClusterRow, InNamespace
from schedweb.control.models.evaluations import JobEvent
from schedweb.domain.job import JobKey

MANY_NODES = "*"


class TimelineEntry(JobEvent, ClusterRow):
    """One thing that happened. Only the retries of work that waits share a row."""

    index = models.BigIntegerField(help_text="Of the write, which the journal has.")
    at = models.FloatField()
    seen_at = models.FloatField(help_text="When it was written. In a mirror that is after `at`.")
    last_at = models.FloatField()
    count = models.BigIntegerField(default=1)
    username = models.TextField("user", blank=True)

    type = models.TextField(choices=[("Normal", "Normal"), ("Warning", "Warning")])
    kind = models.TextField()
    object = models.TextField()
    summary = models.TextField()
    subjects = models.BigIntegerField(default=1, help_text="How many things it is about.")
    likeness = models.TextField(help_text="Close entries that share it are shown as one.")
    spell = models.TextField(null=True, blank=True, help_text="Retries share it.")  # noqa: DJ001

    namespace = models.TextField(blank=True)
    job_id = models.TextField("job or reservation", null=True, blank=True)  # noqa: DJ001
    pool = models.TextField(blank=True)
    node_id = models.TextField("node", null=True, blank=True)  # noqa: DJ001
    node_ids = models.TextField(blank=True, help_text=f"Between newlines, if node is {MANY_NODES}.")
    allocation_id = models.TextField("allocation", blank=True)
    evaluation_id = models.TextField("evaluation", blank=True)

    MAY_NAME_OTHERS = ("summary",)

    class Meta:
        verbose_name_plural = "timeline"
        constraints = [
            models.UniqueConstraint(
                fields=["cluster", "spell"],
                condition=models.Q(spell__isnull=False),
                name="timeline_spell",
            )
        ]
        indexes = [
            models.Index(fields=["cluster", "at"], name="timeline_by_time"),
            *(
                models.Index(
                    fields=["cluster", field, "at"],
                    condition=models.Q(**{f"{field}__isnull": False}),
                    name=f"timeline_by_{field}",
                )
                for field in ("job_id", "node_id")
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.object}"

    @property
    def key(self) -> JobKey | None:
        return JobKey(self.namespace, self.job_id) if self.job_id else None

    def make_anonymous(self) -> None:
        self.summary = self.anonymous_words(self.kind, self.summary)


class Sample(InNamespace, ClusterRow):
    """The figures of a job, a pool or the whole cluster, for as long as they held."""

    namespace = models.TextField(blank=True, help_text="Empty for a pool.")
    name = models.TextField(blank=True, help_text="Empty for the whole cluster.")
    at = models.FloatField()
    until = models.FloatField(null=True, blank=True, help_text="Empty while they hold.")
    missing = models.BigIntegerField()
    data = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["cluster", "namespace", "name"],
                condition=models.Q(until__isnull=True),
                name="sample_current",
            )
        ]
        indexes = [
            models.Index(fields=["cluster", "namespace", "name", "at"], name="sample_series")
        ]

    def __str__(self) -> str:
        return self.name or "cluster"
