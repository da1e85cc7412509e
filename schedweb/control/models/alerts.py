"""Alerts, where they are sent, and the outbox. None of it is cluster state, so no fork has it."""

from functools import cached_property

import msgspec
from django.db import models

from schedweb.control.models.clusters import Cluster, ClusterRow, InNamespace
from schedweb.formats.notifications.values import Message

Subject = tuple[str, str, str]  # an alert's kind, namespace and object
DEFAULT_AFTER = 300.0


class AlertWatch(models.Model):
    """How far a cluster has been looked at for alerts, and what is swept daily."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    revision = models.BigIntegerField(default=0, help_text="Raised by whatever changes its alerts.")
    index = models.BigIntegerField(help_text="The cluster's, at the last look.")
    looked_at = models.FloatField(null=True, blank=True, help_text="When it last saw any work.")
    sweep_attributes = models.JSONField(default=list)
    sweep_due_at = models.FloatField(default=0)
    sweep_failure = models.TextField(blank=True, help_text="Why a daily sweep could not start.")

    class Meta:
        verbose_name_plural = "alert watches"

    def __str__(self) -> str:
        return f"alerts of {self.cluster}"


class Alert(InNamespace, ClusterRow):
    """One unbroken spell of one trouble. It is pending until it has lasted, and then raised."""

    kind = models.TextField()
    namespace = models.TextField(blank=True, help_text="Empty unless it is about a job.")
    object = models.TextField()
    priority = models.IntegerField(default=0)
    since = models.FloatField()
    seen_at = models.FloatField(help_text="When it was first noticed.")
    raised_at = models.FloatField(null=True, blank=True)
    resolved_at = models.FloatField(null=True, blank=True)
    summary = models.TextField()
    cause = models.TextField(blank=True)
    group = models.TextField(blank=True, help_text="Alerts that share it may share a message.")
    explain_at = models.FloatField(default=0, help_text="When its cause is next worked out.")
    fix = models.TextField(blank=True, help_text="The best that was tried, for a message.")
    ending = models.TextField(blank=True)
    path = models.TextField(help_text="Of the page that tells more.")

    MAY_NAME_OTHERS = ("cause", "fix")

    class Meta:
        indexes = [models.Index(fields=["cluster", "resolved_at"], name="alert_list")]

    def __str__(self) -> str:
        return self.summary

    @property
    def subject(self) -> Subject:
        return self.kind, self.namespace, self.object

    @property
    def state(self) -> str:
        if self.resolved_at is not None:
            return "resolved"
        return "pending" if self.raised_at is None else "firing"

    @property
    def message(self) -> str:
        return f"{self.summary} {self.cause}".strip()

    def make_anonymous(self) -> None:
        """The page at `path` gives the cause without the names of other work."""
        self.fix = ""
        if self.kind not in ("deployment-failed", "disagreement"):
            self.cause = ""


class Silence(InNamespace, ClusterRow):
    """Keeps back the messages of the alerts that match all that it names."""

    kind = models.TextField(blank=True)
    namespace = models.TextField(blank=True)
    object = models.TextField(blank=True)
    comment = models.TextField(blank=True)
    username = models.TextField("user", blank=True)
    created_at = models.FloatField()
    expires_at = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["cluster", "expires_at"], name="silence_list")]

    def __str__(self) -> str:
        parts = (
            f"{self.kind or 'all'} alerts",
            self.object and f"about {self.object}",
            self.namespace and f"in namespace {self.namespace}",
        )
        return " ".join(filter(None, parts))

    def matches(self, alert: Alert) -> bool:
        named = (self.kind, self.namespace, self.object)
        return all(ours in ("", its) for ours, its in zip(named, alert.subject, strict=True))


class Channel(ClusterRow):
    """Where a cluster's alerts go. The worker with its lease sends its messages, in order."""

    name = models.TextField()
    sealed_url = models.TextField(editable=False)
    service = models.TextField()
    after = models.FloatField(default=DEFAULT_AFTER, help_text="Seconds that trouble must last.")
    namespaces = models.JSONField(default=list, help_text="Empty for all.")
    site_url = models.TextField(blank=True, help_text="For links, unless SCHEDWEB_URL is set.")
    created_at = models.FloatField()

    delivered_at = models.FloatField(null=True, blank=True)
    failure = models.TextField(blank=True, help_text="Of the last try, if that failed.")
    retry_at = models.FloatField(default=0)
    lease_holder = models.TextField(blank=True)
    lease_until = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="channel_key")]

    def __str__(self) -> str:
        return self.name


class Incident(models.Model):
    """The alerts that one message told a channel of, and whose end one more will tell."""

    channel = models.ForeignKey(Channel, models.CASCADE)
    key = models.TextField()
    kind = models.TextField()
    heading = models.TextField()
    members = models.JSONField(help_text="The namespace and object of each alert.")
    remaining = models.JSONField(help_text="The members that have not ended.")
    path = models.TextField()
    since = models.FloatField()
    started_at = models.FloatField()
    ended_at = models.FloatField(null=True, blank=True, db_index=True)

    def __str__(self) -> str:
        return self.heading

    def subjects(self, *, ended_too: bool = False) -> list[Subject]:
        chosen = self.members if ended_too else self.remaining
        return [(self.kind, namespace, name) for namespace, name in chosen]


class Delivery(models.Model):
    """A message in the outbox."""

    STATUSES = ("pending", "sent", "failed")

    channel = models.ForeignKey(Channel, models.CASCADE)
    title = models.TextField()
    data = models.TextField(editable=False)
    is_test = models.BooleanField(default=False)
    status = models.TextField(choices=[(name, name) for name in STATUSES], default="pending")
    attempts = models.IntegerField(default=0)
    failure = models.TextField(blank=True, help_text="Why the last try failed.")
    created_at = models.FloatField()
    tried_at = models.FloatField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [models.Index(fields=["status", "channel"], name="delivery_outbox")]

    def __str__(self) -> str:
        return self.title

    @classmethod
    def of(cls, channel: Channel, message: Message, now: float) -> "Delivery":
        data, is_test = msgspec.json.encode(message).decode(), message.tone == "info"
        return cls(channel=channel, title=message.title, data=data, is_test=is_test, created_at=now)

    @cached_property
    def message(self) -> Message:
        return msgspec.json.decode(self.data, type=Message)
