"""A cluster's past: every change, and whole states from which to replay them."""

from django.db import models

from schedweb.control.models.clusters import ClusterRow


class JournalRow(ClusterRow):
    """Belongs to one of the cluster's writes. `store/journal_format.py` packs its `data`."""

    index = models.BigIntegerField()
    stamp = models.TextField()
    at = models.FloatField()
    weight = models.IntegerField(help_text="The work of reading it, in values.")
    mapping_version = models.IntegerField(help_text="Of the mapping that derived its jobs.")
    data = models.BinaryField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.index}"


class JournalEntry(JournalRow):
    """What one write changed, with each value before and after."""

    username = models.TextField("user", blank=True, help_text="Empty if no user asked for it.")
    action = models.TextField(blank=True)
    target = models.TextField(blank=True)
    kinds = models.TextField(blank=True, help_text="The kinds of state that it changed.")
    lost_since = models.FloatField(
        null=True, blank=True, help_text="For a restore: when its backup was made."
    )

    class Meta:
        verbose_name_plural = "journal entries"
        constraints = [models.UniqueConstraint(fields=["cluster", "index"], name="journal_key")]
        indexes = [models.Index(fields=["cluster", "at", "index"], name="journal_by_time")]


class Checkpoint(JournalRow):
    """The whole snapshot after one write. A cluster's history begins at its first."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "index"], name="checkpoint_key")]


class JournalText(ClusterRow):
    """A job's document and source, stored once for all entries and checkpoints that have them.

    Versions whose text is long refer to it too, and keep it for as long as they are kept.
    """

    digest = models.TextField()
    last_index = models.BigIntegerField(help_text="A history that begins after this can drop it.")
    data = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cluster", "digest"], name="journal_text_key")
        ]

    def __str__(self) -> str:
        return self.digest
