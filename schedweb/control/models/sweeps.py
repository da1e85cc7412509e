"""Resilience sweeps: what was asked, how far it has come, and what it has found."""

from functools import cached_property

import msgspec
from django.db import models

from schedweb.advice.resilience.sweep import Resilience
from schedweb.control.models.clusters import ClusterRow

UNFINISHED = ("queued", "running")
STATUSES = (*UNFINISHED, "complete", "cancelled", "failed")


class Sweep(ClusterRow):
    target = models.TextField(help_text="The attribute, as a constraint would name it.")
    username = models.TextField("user", blank=True)
    status = models.TextField(choices=[(name, name) for name in STATUSES], default="queued")
    cause = models.TextField(blank=True, help_text="Why it failed.")
    data = models.TextField(editable=False)
    created_at = models.FloatField()
    attended_at = models.FloatField(help_text="When it was last worked on, or ended.")
    seconds = models.FloatField(default=0, help_text="Spent on it by workers.")
    first_index = models.BigIntegerField(help_text="The cluster's, when it was asked for.")
    last_index = models.BigIntegerField(help_text="The cluster's, for the last loss tried.")

    lease_holder = models.TextField(blank=True)
    lease_until = models.FloatField(default=0)
    starts = models.IntegerField(default=0, help_text="Turns begun since it last made progress.")

    class Meta:
        indexes = [models.Index(fields=["cluster", "id"], name="sweep_list")]
        constraints = [
            models.UniqueConstraint(
                fields=["cluster", "target"],
                condition=models.Q(status__in=UNFINISHED),
                name="one_sweep_at_a_time",
            )
        ]

    def __str__(self) -> str:
        return f"sweep over {self.target}"

    @cached_property
    def findings(self) -> Resilience:
        return msgspec.json.decode(self.data, type=Resilience)

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def safe(self) -> bool | None:
        """Whether no loss leaves work short. None while that is not known."""
        if self.findings.harmful:
            return False
        return True if self.status == "complete" and not self.findings.not_known else None
