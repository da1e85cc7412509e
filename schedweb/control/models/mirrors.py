"""Where a mirror reads from, and how its reading goes."""

from typing import ClassVar

from django.db import models

from schedweb.control import clock
from schedweb.control.models.clusters import Cluster


class MirrorManager(models.Manager["Mirror"]):
    def get_queryset(self) -> "models.QuerySet[Mirror]":
        """Every page of a mirror reads its row, and the cursor grows with the cluster."""
        return super().get_queryset().defer("cursor")


class Mirror(models.Model):
    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="mirror")
    address = models.TextField()
    region = models.TextField(blank=True)
    sealed_token = models.TextField(blank=True, editable=False)
    ca_cert = models.TextField(blank=True)
    ca_path = models.TextField(blank=True)
    client_cert = models.TextField(blank=True)
    client_key = models.TextField(blank=True)
    tls_server_name = models.TextField(blank=True)
    skip_verify = models.BooleanField(default=False)
    interval = models.IntegerField(default=30, help_text="Seconds between refreshes.")

    cursor = models.TextField(default="{}", help_text="Nomad's indexes at the last success.")
    due_at = models.FloatField(default=0)
    lease_holder = models.TextField(blank=True)
    lease_until = models.FloatField(default=0)
    progress = models.TextField(blank=True)
    succeeded_at = models.FloatField(null=True, blank=True)
    failed_at = models.FloatField(null=True, blank=True)
    failure = models.TextField(blank=True, help_text="Why the last failed refresh failed.")
    warnings = models.JSONField(default=list, help_text="What the last success could not see.")

    objects: ClassVar[MirrorManager] = MirrorManager()

    class Meta:
        base_manager_name = "objects"

    def __str__(self) -> str:
        return f"mirror of {self.address}"

    @property
    def has_token(self) -> bool:
        return bool(self.sealed_token)

    @property
    def is_refreshing(self) -> bool:
        """Whether a refresh is under way, or is due and about to start."""
        now = clock.now()
        return self.lease_until > now or self.due_at <= now

    @property
    def stamp(self) -> str:
        """It differs whenever what a page shows of the reading does."""
        return f"{self.succeeded_at}-{self.failed_at}-{self.is_refreshing}-{self.lease_until}"

    @property
    def is_failing(self) -> bool:
        return self.failed_at is not None and self.failed_at >= (self.succeeded_at or 0)
