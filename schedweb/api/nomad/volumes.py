"""Volumes and CSI plugins, which are only read here."""

from collections.abc import Iterator, Sequence

from django.db.models import QuerySet

from schedweb.api.nomad.calls import Call, indexes
from schedweb.api.nomad.pages import Page, page_of, with_prefix
from schedweb.control.models import Allocation, Volume
from schedweb.control.selectors.volumes import (
    VolumeStatus,
    node_volumes,
    plugin_statuses,
    volume_get,
    volume_statuses,
)
from schedweb.control.store.history import storable
from schedweb.domain import volume as domain
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.volume import VolumeKey
from schedweb.formats.nomad.allocation_documents import allocation_stub
from schedweb.formats.nomad.node_documents import node_document
from schedweb.formats.nomad.volume_documents import (
    csi_volume_document,
    host_volume_document,
    plugin_health,
)
from schedweb.formats.nomad.wire import Document


def rows_of(call: Call, type: str) -> QuerySet[Volume]:
    rows = Volume.objects.filter(cluster=call.cluster, type=type)
    return rows if call.namespace == "*" else rows.filter(namespace=call.namespace)


def listed(call: Call) -> Page:
    type, snapshot = call.text("type"), call.snapshot
    if type not in ("csi", "host"):
        raise Refused("The parameter type must be csi or host.")
    rows = with_prefix(rows_of(call, type), "volume_id", call.text("prefix"))
    if plugin_id := call.text("plugin_id"):
        rows = rows.filter(plugin=plugin_id)
    if node_id := call.text("node_id"):
        node = snapshot.nodes.get(node_id)
        rows = _among(rows, node_volumes(snapshot, node) if node else [])
    if pool := call.text("node_pool"):
        in_pool = {node.id for node in snapshot.nodes if node.pool == pool}
        rows = _among(rows, [v for v in snapshot.volumes.values() if v.node_id in in_pool])
    health = _health(call)

    def write(batch: Sequence[Volume]) -> Iterator[tuple[Volume, Document]]:
        statuses = volume_statuses(snapshot, (row.value for row in batch))
        for row, status in zip(batch, statuses, strict=True):
            yield row, _document(status, health) | indexes(row)

    return page_of(call, rows, write)


def read(call: Call, type: str, volume_id: str) -> Document:
    row = volume_get(call.cluster, VolumeKey(call.namespace, storable(volume_id)))
    if row.type != type:
        raise NotFound(f'The volume "{row.volume_id}" has type {row.type}.')
    status = VolumeStatus.of(call.snapshot, row.value)
    ids = [holder.claim.allocation_id for holder in status.holders]
    held = Allocation.objects.filter(cluster=call.cluster, allocation_id__in=ids).order_by("name")
    stubs = [allocation_stub(each.value, each.node_name) | indexes(each) for each in held]
    return document_of(call, row) | {"Allocations": stubs}


def document_of(call: Call, row: Volume) -> Document:
    return _document(VolumeStatus.of(call.snapshot, row.value), _health(call)) | indexes(row)


def plugins(call: Call) -> list[Document]:
    found = _health(call).items()
    return [{"ID": id} | health for id, health in found if id.startswith(call.text("prefix"))]


def plugin(call: Call, plugin_id: str) -> Document:
    for id, nodes in plugin_statuses(call.snapshot):
        if id == plugin_id:
            reports = {node.id: node_document(node)["CSINodePlugins"][id] for node in nodes}
            parts = {"ID": id, "Controllers": {}, "Nodes": reports, "Allocations": []}
            return parts | plugin_health(id, nodes)
    raise NotFound(f'No node has the plugin "{plugin_id}".')


def _among(rows: QuerySet[Volume], volumes: Sequence[domain.Volume]) -> QuerySet[Volume]:
    keys = {volume.key for volume in volumes}
    found = rows.values_list("pk", "namespace", "volume_id")
    return rows.filter(pk__in=[pk for pk, *key in found if VolumeKey(*key) in keys])


def _health(call: Call) -> dict[str, Document]:
    return {id: plugin_health(id, nodes) for id, nodes in plugin_statuses(call.snapshot)}


def _document(status: VolumeStatus, health: dict[str, Document]) -> Document:
    volume = status.volume
    if volume.type == "host":
        return host_volume_document(volume, status.node)
    claims = [holder.claim for holder in status.holders]
    of_plugin = health.get(volume.plugin) or plugin_health(volume.plugin, [])
    return csi_volume_document(volume, claims, status.is_schedulable) | of_plugin
