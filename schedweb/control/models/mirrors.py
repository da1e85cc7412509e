"""A mirror's connection to Nomad, and the state of its refreshes."""

from typing import ClassVar
from zlib import crc32

from django.db import models

from schedweb.control import clock
from schedweb.control.models.clusters import Cluster

READ_SECONDS = 60  # allowed to a refresh, on top of two intervals


class MirrorManager(models.Manager["Mirror"]):
    def get_queryset(self) -> "models.QuerySet[Mirror]":
        """Every page of a mirror reads its row, and the cursor grows with the cluster."""
        return super().get_queryset().defer("cursor")


class Mirror(models.Model):
    """Makes its cluster a copy of a Nomad cluster. The worker with its lease keeps it current."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="mirror")
    address = models.TextField()
    region = models.TextField(blank=True)
    sealed_token = models.TextField(blank=True, editable=False)
    sealed_http_auth = models.TextField(blank=True, editable=False, db_default="", default="")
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
    is_stale = models.BooleanField(
        db_default=False, default=False, help_text="Nomad had no leader at the last success."
    )
    is_streaming = models.BooleanField(
        db_default=False, default=False, help_text="The lease's holder receives Nomad's events."
    )

    objects: ClassVar[MirrorManager] = MirrorManager()

    class Meta:
        base_manager_name = "objects"

    def __str__(self) -> str:
        return f"mirror of {self.address}"

    @property
    def has_token(self) -> bool:
        return bool(self.sealed_token)

    @property
    def has_http_auth(self) -> bool:
        return bool(self.sealed_http_auth)

    @property
    def follows_events(self) -> bool:
        return self.is_streaming and self.lease_until > clock.now()

    @property
    def is_refreshing(self) -> bool:
        """Whether a refresh is under way, or is due and about to start."""
        now = clock.now()
        return (bool(self.progress) and self.lease_until > now) or self.due_at <= now

    @property
    def stamp(self) -> str:
        """A value that changes whenever anything that pages show of the refreshes does."""
        shown = (self.succeeded_at, self.failed_at, self.is_refreshing, self.follows_events)
        return f"{crc32(repr((*shown, self.progress)).encode()):x}"

    @property
    def is_failing(self) -> bool:
        return self.failed_at is not None and self.failed_at >= (self.succeeded_at or 0)

    @property
    def is_unread(self) -> bool:
        """Whether its refreshes are failing or overdue."""
        age = clock.now() - (self.succeeded_at or self.cluster.created_at)
        return self.is_failing or age > 2 * self.interval + READ_SECONDS

    @property
    def is_behind(self) -> bool:
        """Whether Nomad may have changed in ways that the mirror does not show."""
        return self.is_unread or self.is_stale
