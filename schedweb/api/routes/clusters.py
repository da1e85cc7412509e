"""Clusters and their settings."""

from typing import Any

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ListField

from schedweb.api.fields import Body, Duration, Flag, Moment, Number, Text, Whole, Word
from schedweb.api.filters import Filters
from schedweb.api.openapi import documented
from schedweb.api.views import ApiView, ClusterView
from schedweb.control import access, models
from schedweb.control.access import Ability
from schedweb.control.selectors.journal import cluster_as_of
from schedweb.control.services import clusters
from schedweb.domain.job import DEFAULT_MAX_PRIORITY, MAX_PRIORITY, JobType
from schedweb.domain.policy import Mode, Strategy


class Cluster(Struct):
    name: str
    mode: Mode
    strategy: Strategy
    seed: int
    preempt: list[JobType]
    priority_gap: int
    max_priority: int
    oversubscribe_memory: bool
    fair_share: bool
    heartbeat_ttl: float | None
    retention_days: float
    is_default: bool
    index: int
    created_at: float

    @classmethod
    def of(cls, row: models.Cluster) -> "Cluster":
        others = {name: getattr(row, name) for name in clusters.OTHER_SETTINGS}
        others["is_default"] = bool(row.is_default)
        settings: dict[str, Any] = row.policy.settings | others
        return cls(name=row.name, index=row.index, created_at=row.created_at, **settings)


class ClusterSettings(Body):
    mode = Word(Mode, required=False)
    strategy = Word(Strategy, required=False)
    seed = Whole(required=False, help_text="For the strategy random.")
    preempt = ListField(
        child=Word(JobType), required=False, help_text="The types of job that may evict."
    )
    priority_gap = Whole(1, 100, required=False)
    max_priority = Whole(DEFAULT_MAX_PRIORITY, MAX_PRIORITY, required=False)
    oversubscribe_memory = Flag(required=False)
    fair_share = Flag(required=False, help_text="Freed room goes to namespaces by their weights.")
    heartbeat_ttl = Duration(
        required=False, allow_null=True, help_text="The silence after which a node is marked down."
    )
    retention_days = Number(required=False)
    is_default = Flag(required=False, help_text="Nomad's clients get it when they name no region.")


class NewCluster(ClusterSettings):
    name = Text(63)


class Fork(Body):
    name = Text(63, help_text="Of the new cluster.")
    at = Moment(required=False, allow_null=True, help_text="A past moment to copy.")


class ClusterFilters(Filters):
    class Meta:
        model = models.Cluster
        fields = ["mode", "is_default"]


class ClusterList(ApiView):
    writing = Ability.ADMINISTER
    filterset_class = ClusterFilters

    @documented("cluster_list", list[Cluster])
    def get(self, request: Request) -> Response:
        """List the clusters that you may see."""
        return self.page(access.visible_clusters(self.user), Cluster.of)

    @documented("cluster_create", Cluster, status=201, body=NewCluster)
    def post(self, request: Request) -> Response:
        """Create a cluster."""
        settings = NewCluster.read(request.data)
        made = clusters.cluster_create(user=self.user, name=settings.pop("name"), settings=settings)
        return Response(Cluster.of(made), 201)


class ClusterDetail(ClusterView):
    writing = Ability.CONFIGURE

    @documented("cluster_get", Cluster)
    def get(self, request: Request) -> Response:
        """Read a cluster's settings."""
        return Response(Cluster.of(self.cluster))

    @documented("cluster_update", Cluster, body=ClusterSettings)
    def patch(self, request: Request) -> Response:
        """Change the settings that are given."""
        settings = ClusterSettings.read(request.data)
        changed = clusters.cluster_update(**self.caller, settings=settings)
        return Response(Cluster.of(changed))

    @documented("cluster_delete", status=204)
    def delete(self, request: Request) -> Response:
        """Delete a cluster with everything in it."""
        clusters.cluster_delete(**self.caller)
        return Response(status=204)


class ClusterFork(ClusterView):
    @documented("cluster_fork", Cluster, status=201, body=Fork)
    def post(self, request: Request) -> Response:
        """Copy a cluster, as it is or as it was, into a new simulated one."""
        given = Fork.read(request.data)
        source = cluster_as_of(self.cluster, given.get("at"))
        fork = clusters.cluster_fork(cluster=source, user=self.user, name=given["name"])
        return Response(Cluster.of(fork), 201)
