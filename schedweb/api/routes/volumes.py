"""CSI volumes and dynamic host volumes. An inventory's import adds and changes them."""

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import filled
from schedweb.api.fields import Query, Text
from schedweb.api.filters import Exact, Filters, Search
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control import models
from schedweb.control.selectors.volumes import Holder, VolumeStatus, volume_get, volume_statuses
from schedweb.control.services.volumes import volume_remove
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.volume import Capability, VolumeKey, VolumeType


class VolumeHolder(Struct):
    """`allocation` and `job` are null once the allocation is gone, though its claim remains."""

    allocation_id: str
    allocation: str | None
    job: str | None
    node: str
    node_id: str
    writes: bool

    @classmethod
    def of(cls, holder: Holder) -> "VolumeHolder":
        claim, allocation, node = holder
        name, job = allocation.name if allocation else None, claim.job.id if claim.job else None
        return filled(cls, claim, allocation=name, job=job, node=node)


class VolumePlace(Struct):
    """`obstacle` is empty if the node could mount the volume, whatever its own `state`."""

    node: str
    node_id: str
    state: str
    obstacle: str


class Volume(Struct):
    """Jobs ask for it by `source`. Those in `waiting` lack an allocation that would mount it."""

    id: str
    namespace: str
    type: VolumeType
    name: str
    source: str
    plugin: str
    state: str
    schedulable: bool
    capabilities: list[Capability]
    topologies: list[dict[str, str]]
    node_id: str | None
    holders: list[VolumeHolder]
    waiting: list[str]


class WholeVolume(Volume):
    """`jobs` ask for it. `nodes` has every node's verdict, with those that can mount it first."""

    jobs: list[str]
    nodes: list[VolumePlace]


def _parts(status: VolumeStatus) -> dict[str, object]:
    return {
        "state": status.state,
        "schedulable": status.is_schedulable,
        "node_id": status.volume.node_id or None,
        "holders": [VolumeHolder.of(holder) for holder in status.holders],
        "waiting": [key.id for key in status.waiting],
    }


class VolumeFilters(Filters):
    namespace = Exact()
    search = Search("source", "volume_id")

    class Meta:
        model = models.Volume
        fields = ["type", "plugin"]


class InNamespace(Query):
    namespace = Text(default="default")


class VolumeList(ClusterView):
    filterset_class = VolumeFilters

    @documented("volume_list", list[Volume])
    def get(self, request: Request) -> Response:
        """List the CSI and dynamic host volumes of every namespace."""
        snapshot = snapshot_of(self.cluster)
        rows = self.rows(models.Volume).order_by("namespace", "source", "volume_id")

        def present(page: list[models.Volume]) -> list[Volume]:
            statuses = volume_statuses(snapshot, (row.value for row in page))
            return [filled(Volume, status.volume, **_parts(status)) for status in statuses]

        return self.page_at_once(rows, present)


class VolumeDetail(ClusterView):
    def volume(self, id: str) -> WholeVolume:
        key = VolumeKey(InNamespace.read(self.request.query_params)["namespace"], id)
        status = VolumeStatus.of(snapshot_of(self.cluster), volume_get(self.cluster, key).value)
        nodes = [VolumePlace(n.name, n.id, n.state, obstacle) for n, _, obstacle in status.places]
        jobs = [job.id for job in status.jobs]
        return filled(WholeVolume, status.volume, **_parts(status), jobs=jobs, nodes=nodes)

    @documented("volume_get", WholeVolume, query=InNamespace)
    def get(self, request: Request, id: str) -> Response:
        """Read a volume, with where it can go."""
        return Response(self.volume(id))

    @documented("volume_remove", WholeVolume, query=InNamespace)
    def delete(self, request: Request, id: str) -> Response:
        """Remove a volume, and answer with what it was.

        That is refused while an allocation holds it.
        """
        volume = self.volume(id)
        volume_remove(**self.caller, key=VolumeKey(volume.namespace, volume.id))
        return Response(volume)
