"""Nodes: what they offer, and taking them out of service."""

from functools import partial

from msgspec import Struct, field
from msgspec.structs import asdict
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import Receipt, filled
from schedweb.api.fields import Body, Duration, Flag, Query
from schedweb.api.filters import Exact, Filters, Search
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control import models
from schedweb.control.selectors.allocations import node_get
from schedweb.control.selectors.engine_types import Snapshot
from schedweb.control.selectors.usage import ClusterUsage
from schedweb.control.services import heartbeats, nodes
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.node import Address, CsiPlugin, DeviceGroup, Drain, NodeStatus, PortRange


class Room(Struct):
    cpu: int = 0
    memory: int = 0
    disk: int = 0


class Node(Struct):
    """`capacity` is what jobs may take. `used` includes `held`, which reservations keep free."""

    id: str
    name: str
    datacenter: str
    pool: str
    node_class: str = field(name="class")
    status: NodeStatus
    state: str
    eligible: bool
    drain: Drain | None
    heartbeat_at: float | None
    capacity: Room
    used: Room
    held: Room
    allocations: int

    @classmethod
    def of(cls, row: models.Node, snapshot: Snapshot, usage: ClusterUsage) -> "Node":
        node, by_name = row.value, usage.resources_of(row.node_id)
        resources = [by_name[name] for name in Room.__struct_fields__]
        return filled(
            Node,
            node,
            heartbeat_at=heartbeats.listener.last_heartbeat(row),
            capacity=Room(*(each.total for each in resources)),
            used=Room(*(each.used for each in resources)),
            held=Room(*(each.reserved for each in resources)),
            allocations=len(snapshot.occupancy(node.id).allocations),
        )


class WholeNode(Node):
    """`reserved` is what the node keeps for itself. A volume is true if it is read-only."""

    reserved: Room
    attributes: dict[str, str]
    meta: dict[str, str]
    drivers: dict[str, bool]
    cores: list[int]
    max_allocs: int
    devices: list[DeviceGroup]
    volumes: dict[str, bool]
    csi_plugins: dict[str, CsiPlugin]
    addresses: list[Address]
    network_modes: list[str]
    reserved_ports: list[PortRange]
    dynamic_ports: PortRange

    @classmethod
    def of(cls, row: models.Node, snapshot: Snapshot, usage: ClusterUsage) -> "WholeNode":
        node = row.value
        reserved = Room(node.reserved_cpu, node.reserved_memory, node.reserved_disk)
        return filled(cls, node, **asdict(Node.of(row, snapshot, usage)), reserved=reserved)


class NodeFilters(Filters):
    state = Exact(about="ready, draining, ineligible, or the status of a node that is not ready.")
    node_class = Exact()
    search = Search("name", "node_id")

    class Meta:
        model = models.Node
        fields = ["name", "datacenter", "pool", "status"]


class DrainOrder(Body):
    deadline = Duration(
        allow_zero=True,
        allow_null=True,
        default=3600,
        help_text="When whatever is left is stopped. 0 stops it at once; null waits for ever.",
    )
    ignore_system_jobs = Flag(default=False)


class DrainEnd(Query):
    mark_eligible = Flag(default=True)


class Eligibility(Body):
    eligible = Flag()


class NodeList(ClusterView):
    filterset_class = NodeFilters

    @documented("node_list", list[Node])
    def get(self, request: Request) -> Response:
        """List the nodes, by name."""
        snapshot = snapshot_of(self.cluster)
        present = partial(Node.of, snapshot=snapshot, usage=ClusterUsage(snapshot))
        return self.page(self.rows(models.Node).order_by("name", "node_id"), present)


class NodeDetail(ClusterView):
    @documented("node_get", WholeNode)
    def get(self, request: Request, id: str) -> Response:
        """Read a node."""
        row, snapshot = node_get(self.cluster, id), snapshot_of(self.cluster)
        return Response(WholeNode.of(row, snapshot, ClusterUsage(snapshot)))

    @documented("node_remove", Receipt)
    def delete(self, request: Request, id: str) -> Response:
        """Remove a node.

        Its allocations are lost, and their jobs replace them.
        """
        return Response(Receipt.of(nodes.node_remove(**self.caller, node_id=id)))


class NodeDrain(ClusterView):
    @documented("node_drain", Receipt, body=DrainOrder)
    def post(self, request: Request, id: str) -> Response:
        """Move everything off a node."""
        order = DrainOrder.read(request.data)
        return Response(Receipt.of(nodes.node_drain(**self.caller, node_id=id, **order)))

    @documented("node_cancel_drain", Receipt, query=DrainEnd)
    def delete(self, request: Request, id: str) -> Response:
        """Cancel a drain."""
        end = DrainEnd.read(request.query_params)
        return Response(Receipt.of(nodes.node_cancel_drain(**self.caller, node_id=id, **end)))


class NodeEligibility(ClusterView):
    @documented("node_set_eligibility", Receipt, body=Eligibility)
    def post(self, request: Request, id: str) -> Response:
        """Let a node take new work, or not."""
        given = Eligibility.read(request.data)
        return Response(Receipt.of(nodes.node_set_eligibility(**self.caller, node_id=id, **given)))
