"""The list of nodes, and one node."""

from collections.abc import Callable, Sequence

from django.http.response import HttpResponseBase

from schedweb.control.actions.base import offered
from schedweb.control.actions.nodes import ACTIONS
from schedweb.control.models import Allocation, Cluster
from schedweb.control.selectors.allocations import node_get
from schedweb.control.selectors.overcommitment import excess_on
from schedweb.control.selectors.timeline import Selection, in_brief, timeline
from schedweb.control.selectors.usage import ClusterUsage, NodeUsage, holds_on, node_values
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain import allocation
from schedweb.domain.node import Node
from schedweb.domain.units import Units
from schedweb.explain import words
from schedweb.explain.words import job_name
from schedweb.formats.nomad.wire import port_text
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Column, Filter, Table

SUGGESTED_JOBS = 200


def _figure(resource: str, part: str) -> Callable[[NodeUsage], object]:
    return lambda row: getattr(row.resources[resource], part)


NODES = Table[NodeUsage](
    "nodes",
    "nodes/row.html",
    [
        Column("Node", "name"),
        Column("State", "state"),
        Column("Datacenter", "datacenter", "wide-only"),
        Column("Pool", "pool", "wide-only"),
        Column("Class", "class", "wide-only"),
        Column("CPU", "cpu"),
        Column("Memory", "memory"),
        Column("Devices", "devices", "num wide-only"),
        Column("Allocations", "allocations", "num wide-only"),
    ],
    csv={
        "name": lambda row: row.node.name,
        "id": lambda row: row.node.id,
        "state": lambda row: row.node.state,
        "datacenter": lambda row: row.node.datacenter,
        "pool": lambda row: row.node.pool,
        "class": lambda row: row.node.node_class,
        **{
            f"{resource} {part}{unit}": _figure(resource, part)
            for resource, unit in {
                "cpu": " (MHz)",
                "memory": " (MB)",
                "disk": " (MB)",
                "devices": "",
            }.items()
            for part in ("total", "allocated", "reserved", "free")
        },
        "allocations": lambda row: row.allocations,
    },
    sort="name",
)
ALLOCATIONS = Table[allocation.Allocation](
    "allocations",
    "nodes/allocation_row.html",
    [
        Column("Allocation", "name"),
        Column("Status", "status", "wide-only"),
        Column("Priority", "priority", "num wide-only"),
        Column("CPU", "resources.cpu", "num"),
        Column("Memory", "resources.memory", "num"),
        Column("Also holds", style="wide-only"),
    ],
    csv={
        "name": lambda each: each.name,
        "id": lambda each: each.id,
        "status": lambda each: each.status,
        "priority": lambda each: each.priority,
        "cpu (MHz)": lambda each: each.resources.cpu,
        "memory (MB)": lambda each: each.resources.memory,
    },
    sort="-resources.memory",
    size=25,
)


@cluster_page(past=True)
def node_list(request: Request, cluster: Cluster) -> HttpResponseBase:
    capacity = ClusterUsage(snapshot_of(cluster))
    filters = [
        Filter.of(request, key, key.capitalize(), list(node_values(capacity.nodes, key)))
        for key in ("state", "datacenter", "pool")
    ]

    def find(search: str, sort: str) -> Sequence[NodeUsage]:
        return capacity.find(
            search, sort, {each.name: each.value for each in filters if each.value}
        )

    return show(request, "nodes/list.html", {"nodes": NODES.of(request, find, filters)})


@cluster_page(past=True)
def node_page(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    row, snapshot = None if cluster.past else node_get(cluster, id), snapshot_of(cluster)
    node, occupancy = snapshot.node(id), snapshot.occupancy(id)
    jobs = sorted(snapshot.jobs, key=lambda key: (key not in snapshot.waiting, key))
    past = Allocation.objects.filter(cluster=cluster, node_id=id, status__in=allocation.ENDED)
    if cluster.past:  # only those that are still as they were then
        past = past.filter(modify_index__lte=cluster.index)
    kept = {"cpu": node.reserved_cpu, "memory": node.reserved_memory, "disk": node.reserved_disk}
    context = {
        "node": node,
        "offered": row and offered(ACTIONS, row),
        "node_title": snapshot.nodes.title(node),
        "heartbeat_at": row and row.heartbeat_at,
        "resources": ClusterUsage(snapshot).resources_of(id),
        "allocations": ALLOCATIONS.of_list(
            request, occupancy.allocations, lambda each: f"{each.name} {each.id}"
        ),
        "holds": holds_on(snapshot, id),
        "past": past.order_by("-modified_at", "-pk")[:5],
        "events": in_brief(cluster, request.user, timeline(cluster, Selection(node=id)), 10, id),
        "waiting": [key for key in jobs[:5] if key in snapshot.waiting],
        "job_names": [job_name(key) for key in jobs[:SUGGESTED_JOBS]],
        "excess": excess_on(snapshot, node),
        "kept": words.amounts(kept, Units.PAGE),
        "attributes": _attributes(node),
        "reserved_ports": port_text(node.reserved_ports),
    }
    return show(request, "nodes/node.html", context)


def _attributes(node: Node) -> list[tuple[str, str]]:
    scopes = {"meta": node.meta, "attr": node.attributes}
    return [
        (f"{scope}.{key}", value)
        for scope, values in scopes.items()
        for key, value in sorted(values.items())
    ]
