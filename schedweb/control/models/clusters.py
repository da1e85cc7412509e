"""Clusters, and the bases of the rows that belong to one."""

import copy
from functools import cached_property
from typing import ClassVar, NamedTuple, Self, TypeVar, get_args

import msgspec
from django.conf import settings
from django.db import models

from schedweb.control import clock
from schedweb.control.models.scoping import ScopedManager, in_scope
from schedweb.domain.job import JobKey
from schedweb.domain.policy import Mode, Policy
from schedweb.domain.scope import Scope
from schedweb.engine import Aliases

V = TypeVar("V")


def choices_of(literal: object) -> list[tuple[str, str]]:
    return [(word, word) for word in get_args(literal)]


def decoded(kind: type[V]) -> cached_property[V]:
    """A row's `value`: the domain value that its `data` holds as JSON."""
    return cached_property(lambda row: msgspec.json.decode(row.data, type=kind))


class Past(NamedTuple):
    """The moment at which a cluster was opened."""

    at: float
    changed_at: float  # the time of the last change by then


class Cluster(models.Model):
    """A set of nodes and jobs that is scheduled on its own. Every write locks this row."""

    name = models.CharField(max_length=63, unique=True)
    mode = models.TextField(choices=choices_of(Mode), default="simulated")
    policy_data = models.TextField(default="{}")
    policy_index = models.BigIntegerField(default=0, help_text="When the policy last changed.")
    is_default = models.BooleanField(
        default=False, help_text="Nomad's clients get this cluster when they name no region."
    )
    heartbeat_ttl = models.FloatField(
        null=True, blank=True, help_text="Seconds of silence after which a node is marked down."
    )
    retention_days = models.FloatField(
        default=7, help_text="How long evaluations, events and ended allocations are kept."
    )
    created_at = models.FloatField()
    forked_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="forks"
    )
    forked_from = models.TextField(
        default="",
        db_default="",
        editable=False,
        help_text="The clusters in which its maker's roles also hold here, separated by spaces.",
    )

    index = models.BigIntegerField(default=0, help_text="Raised by every write but a heartbeat.")
    stamp = models.TextField(default="", help_text="Unique to the write that made this index.")
    horizon = models.BigIntegerField(
        default=0, help_text="A snapshot older than this has missed rows that are now pruned."
    )
    due_at = models.FloatField(null=True, blank=True, help_text="When the next timer is due.")
    lease_holder = models.TextField(default="", blank=True)
    lease_until = models.FloatField(default=0)
    totals = models.TextField(default="{}", editable=False, help_text="Totals, for the metrics.")

    past: Past | None = None  # set by `selectors.journal.cluster_at`, and never stored
    scope: Scope | None = None  # set by `access.opened` for a reader of only some namespaces

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"], condition=models.Q(is_default=True), name="one_default"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def policy(self) -> Policy:
        return msgspec.json.decode(self.policy_data, type=Policy)

    @property
    def now(self) -> float:
        """The time at which to judge its snapshot."""
        return self.past.at if self.past else clock.now()

    @property
    def aliases(self) -> Aliases | None:
        return Aliases.for_scope(self.scope, settings.SECRET_KEY) if self.scope else None

    def names_for(self, user_id: int) -> list[str]:
        """The clusters in which that user's roles hold here: this, and their own fork's sources."""
        return [self.name, *(self.forked_from.split() if self.forked_by_id == user_id else ())]

    def unscoped(self) -> "Cluster":
        """For work whose result is made anonymous afterwards, or is not shown."""
        if self.scope is None:
            return self
        whole = copy.copy(self)
        whole.scope = None
        return whole

    def shows(self, namespace: str) -> bool:
        return self.scope is None or namespace in self.scope

    @property
    def is_mirror(self) -> bool:
        return self.mode == "mirror"


class ClusterRow(models.Model):
    # Each table's own indexes begin with the cluster, so this needs none.
    cluster = models.ForeignKey(Cluster, models.CASCADE, db_index=False)

    objects: ClassVar[models.Manager[Self]] = ScopedManager()

    aliases: Aliases | None = None  # set on a row that was read through a scope
    MAY_NAME_OTHERS: ClassVar[tuple[str, ...]] = ()  # the columns that `make_anonymous` replaces

    class Meta:
        abstract = True

    @classmethod
    def visible_in(cls, scope: Scope) -> models.Q | None:
        """The rows for a reader of only those namespaces. None refuses such a reader."""
        return None

    def make_anonymous(self) -> None:
        """Called on each row that such a reader is given. It must not be saved afterwards."""


class InNamespace:
    """For a table whose column `namespace` says whose each row is."""

    @classmethod
    def visible_in(cls, scope: Scope) -> models.Q | None:
        return in_scope(scope)


class StampedRow(ClusterRow):
    """A row that says which of its cluster's writes made it, and which last touched it."""

    create_index = models.BigIntegerField()
    modify_index = models.BigIntegerField()
    modified_at = models.FloatField()

    class Meta:
        abstract = True


class JobRow(InNamespace, StampedRow):
    """A row about one job. It is tied by name, so it can outlive a purge."""

    namespace = models.TextField()
    job_id = models.TextField("job")

    class Meta:
        abstract = True

    @property
    def key(self) -> JobKey:
        return JobKey(self.namespace, self.job_id)


class Tombstone(InNamespace, ClusterRow):
    """Tells other processes' snapshots that a row has gone."""

    kind = models.TextField()
    namespace = models.TextField(blank=True)
    name = models.TextField()
    modify_index = models.BigIntegerField()
    modified_at = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["cluster", "modify_index"], name="tombstone_changes")]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class ProcessHeartbeat(models.Model):
    """When any worker last ran the tick."""

    WORKERS = 1  # the id of the one row

    at = models.FloatField()

    def __str__(self) -> str:
        return "workers"

    @classmethod
    def record(cls, pk: int, at: float) -> None:
        cls.objects.update_or_create(pk=pk, defaults={"at": at})

    @classmethod
    def seen_since(cls, pk: int, since: float) -> bool:
        return cls.objects.filter(pk=pk, at__gte=since).exists()
