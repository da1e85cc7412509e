"""A machine: what it offers, and the state that it is in."""

from typing import Literal

from msgspec.structs import replace

from schedweb.domain.value import Value

NodeStatus = Literal["ready", "down", "initializing", "disconnected"]
PortRange = tuple[int, int]  # both ends included


class DeviceGroup(Value, frozen=True):
    """A node's devices of one model."""

    vendor: str
    type: str
    model: str
    ids: tuple[str, ...]  # the healthy instances
    unhealthy_ids: tuple[str, ...] = ()
    attributes: dict[str, str] = {}  # as text, with any unit: "16 GiB"

    @property
    def name(self) -> str:
        return f"{self.vendor}/{self.type}/{self.model}"

    @property
    def names(self) -> tuple[str, str, str]:
        """The three ways that a job may ask for it."""
        return self.type, f"{self.vendor}/{self.type}", self.name


class Address(Value, frozen=True):
    ip: str
    network: str = "default"
    reserved_ports: tuple[PortRange, ...] = ()


class Drain(Value, frozen=True):
    started_at: float
    deadline: float | None = None  # when whatever is left is stopped; None waits for ever
    ignore_system_jobs: bool = False


class Node(Value, frozen=True):
    id: str
    name: str
    cpu: int  # cpu, memory and disk are totals, before what the node reserves for itself
    memory: int
    disk: int
    datacenter: str = "dc1"
    pool: str = "default"
    node_class: str = ""
    reserved_cpu: int = 0
    reserved_memory: int = 0
    reserved_disk: int = 0
    reserved_ports: tuple[PortRange, ...] = ()
    cores: tuple[int, ...] = ()  # the ids of those that a task may take, ascending
    core_mhz: int = 0
    max_allocs: int = 0  # 0 is no limit
    attributes: dict[str, str] = {}
    meta: dict[str, str] = {}
    drivers: dict[str, bool] = {}  # whether each reported driver is detected and healthy
    addresses: tuple[Address, ...] = (Address("0.0.0.0"),)
    network_modes: tuple[str, ...] = ("host",)
    dynamic_ports: PortRange = (20_000, 32_000)
    volumes: dict[str, bool] = {}  # whether each host volume is read-only
    devices: tuple[DeviceGroup, ...] = ()

    status: NodeStatus = "ready"
    eligible: bool = True
    drain: Drain | None = None

    @property
    def state(self) -> str:
        """One word for whether it takes work: "ready", or the reason that it does not."""
        if self.status != "ready":
            return self.status
        if self.drain:
            return "draining"
        return "ready" if self.eligible else "ineligible"

    def is_same_machine(self, other: "Node") -> bool:
        """Whether the two differ in nothing but their state."""
        return (
            replace(self, status=other.status, eligible=other.eligible, drain=other.drain) == other
        )

    def lookup(self, target: str) -> str | None:
        """Resolve a side of a constraint: `${meta.rack}` is read here, plain text is itself."""
        if not target.startswith("${"):
            return target
        reference = target[2:].removesuffix("}")
        scope, _, key = reference.partition(".")
        if scope == "attr":
            return self.attributes.get(key)
        if scope == "meta":
            return self.meta.get(key)
        field = NODE_TARGETS.get(reference)
        return getattr(self, field) if field else None


NODE_TARGETS = {
    "node.unique.id": "id",
    "node.unique.name": "name",
    "node.datacenter": "datacenter",
    "node.class": "node_class",
    "node.pool": "pool",
}
