"""Volumes: the list, one with who holds it and where it can go, and removing one."""

from typing import get_args

from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control.access import Ability
from schedweb.control.actions.volumes import Remove
from schedweb.control.models import Cluster
from schedweb.control.selectors.volumes import (
    Place,
    VolumeStatus,
    plugin_statuses,
    volume_get,
    volume_statuses,
)
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.volume import VolumeKey, VolumeType
from schedweb.explain.words import job_name
from schedweb.web.actions import perform
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Column, Filter, Table

VOLUMES = Table[VolumeStatus](
    "volumes",
    "volumes/row.html",
    [
        Column("Volume", "name"),
        Column("State", "state"),
        Column("Type", "volume.type", "wide-only"),
        Column("Where", "where"),
        Column("Held by"),
        Column("Waiting"),
    ],
    csv={
        "namespace": lambda row: row.volume.namespace,
        "source": lambda row: row.volume.source,
        "id": lambda row: row.volume.id,
        "type": lambda row: row.volume.type,
        "plugin": lambda row: row.volume.plugin,
        "state": lambda row: row.state,
        "where": lambda row: row.where,
        "held by": lambda row: ", ".join(holder.name for holder in row.holders),
        "waiting": lambda row: ", ".join(map(job_name, row.waiting)),
    },
)
PLACES = Table[Place](
    "nodes",
    "volumes/place_row.html",
    [Column("Node", "node.name"), Column("Verdict"), Column("Its plugin", style="wide-only")],
    csv={
        "node": lambda row: row.node.name,
        "state": lambda row: row.node.state,
        "can mount it": lambda row: row.is_open,
        "obstacle": lambda row: row.obstacle,
    },
    size=15,
)


@cluster_page()
def volume_list(request: Request, cluster: Cluster) -> HttpResponseBase:
    snapshot, type = snapshot_of(cluster), Filter.of(request, "type", "Type", get_args(VolumeType))
    statuses = (
        status for status in volume_statuses(snapshot) if type.value in ("", status.volume.type)
    )
    listing = VOLUMES.of_list(
        request,
        statuses,
        lambda status: f"{status.name} {status.volume.plugin} {status.where}",
        [type],
    )
    context = {"volumes": listing, "plugins": plugin_statuses(snapshot)}
    return show(request, "volumes/list.html", context)


@cluster_page()
def volume_page(request: Request, cluster: Cluster, namespace: str, id: str) -> HttpResponseBase:
    volume = volume_get(cluster, VolumeKey(namespace, id)).value
    status = VolumeStatus.of(snapshot_of(cluster), volume)
    places = PLACES.of_list(request, status.places, lambda row: f"{row.node.name} {row.obstacle}")
    return show(
        request, "volumes/volume.html", {"status": status, "volume": volume, "places": places}
    )


@cluster_page(Ability.OPERATE)
def remove(request: Request, cluster: Cluster, namespace: str, id: str) -> HttpResponseBase:
    action = Remove(volume_get(cluster, VolumeKey(namespace, id)))
    back = reverse("volume", args=[cluster.name, namespace, id])
    return perform(request, action, back, then=reverse("volumes", args=[cluster.name]))
