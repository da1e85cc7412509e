"""A machine: what it offers, and the state that it is in."""

from collections.abc import Iterable
from typing import Literal

from msgspec.structs import replace

from schedweb.domain.value import Value

NodeStatus = Literal["ready", "down", "initializing", "disconnected"]
PortRange = tuple[int, int]  # both ends included

MAX_CORES = 1024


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


class CsiPlugin(Value, frozen=True):
    """What a node reports of one CSI plugin that runs on it."""

    healthy: bool = True
    max_volumes: int | None = None  # how many of the plugin's volumes it can mount; None is any
    topology: dict[str, str] = {}  # its segments, such as {"zone": "a"}


class Drain(Value, frozen=True):
    started_at: float
    deadline: float | None = None  # when whatever is left is stopped; None waits for ever
    ignore_system_jobs: bool = False


class LastDrain(Value, frozen=True):
    """Nomad's record of a node's latest drain, which outlasts the drain."""

    started_at: float
    ended_at: float | None = None
    cancelled: bool = False
    message: str = ""


class Node(Value, frozen=True):
    """A machine, with what it offers and whether it takes work."""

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
    core_speeds: dict[int, int] = {}  # the MHz of the cores that do not run at `core_mhz`
    max_allocs: int = 0  # 0 is no limit
    attributes: dict[str, str] = {}
    meta: dict[str, str] = {}
    drivers: dict[str, bool] = {}  # whether each reported driver is detected and healthy
    addresses: tuple[Address, ...] = (Address("0.0.0.0"),)
    network_modes: tuple[str, ...] = ("host",)
    dynamic_ports: PortRange = (20_000, 32_000)
    volumes: dict[str, bool] = {}  # whether each static host volume is read-only
    dynamic_volumes: dict[str, str] = {}  # by name, the ids of those that a Nomad client reports
    csi_plugins: dict[str, CsiPlugin] = {}
    devices: tuple[DeviceGroup, ...] = ()

    status: NodeStatus = "ready"
    eligible: bool = True
    drain: Drain | None = None
    lost_at: float | None = None  # while disconnected, when its next allocation stops being awaited
    last_drain: LastDrain | None = None

    @property
    def state(self) -> str:
        """One word for whether it takes work: "ready", or the reason that it does not."""
        if self.status != "ready":
            return self.status
        if self.drain:
            return "draining"
        return "ready" if self.eligible else "ineligible"

    @property
    def offered(self) -> dict[str, int]:
        """The cpu, memory and disk that jobs may take."""
        return {
            "cpu": max(self.cpu - self.reserved_cpu, 0),
            "memory": max(self.memory - self.reserved_memory, 0),
            "disk": max(self.disk - self.reserved_disk, 0),
        }

    @property
    def core_count(self) -> int:
        """Its cores, with those that it keeps for itself."""
        by_speed = round(self.cpu / self.core_mhz) if self.core_mhz and not self.core_speeds else 0
        return max(by_speed, max((*self.cores, *self.core_speeds), default=-1) + 1)

    @property
    def gpu_count(self) -> int:
        return sum(len(group.ids) for group in self.devices if group.type == "gpu")

    @property
    def slowest_core_mhz(self) -> int:
        return min([self.core_mhz, *self.core_speeds.values()])

    def mhz_of(self, cores: Iterable[int]) -> int:
        return sum(self.core_speeds.get(core, self.core_mhz) for core in cores)

    def resized(self, cpu: int, memory: int, core_count: int | None = None) -> "Node":
        """With its cores, and the attributes that repeat its size, in step.

        Unless `core_count` is given, the cores keep about their speed and their number follows.
        """
        node, facts = replace(self, cpu=cpu, memory=memory), {}
        if memory != self.memory:
            facts["memory.totalbytes"] = memory * 2**20
        if cpu != self.cpu:
            facts["cpu.totalcompute"] = cpu
            if core_count is None and self.core_mhz:
                core_count = min(max(round(cpu / self.core_mhz), 1), MAX_CORES)
        had = self.core_count
        if core_count and (cpu, core_count) != (self.cpu, had):
            usable = set(self.cores)
            cores = tuple(core for core in range(core_count) if core in usable or core >= had)
            node = replace(node, cores=cores, core_mhz=cpu // core_count, core_speeds={})
            withheld = had - len(self.cores)
            if withheld and self.reserved_cpu == withheld * self.core_mhz:  # it is those cores
                node = replace(node, reserved_cpu=(core_count - len(cores)) * node.core_mhz)
            facts |= {"cpu.numcores": core_count, "cpu.reservablecores": len(cores)}
            facts["cpu.frequency"] = node.core_mhz
        if node.offered["cpu"] != self.offered["cpu"]:
            facts["cpu.usablecompute"] = node.offered["cpu"]
        repeated = {key: str(value) for key, value in facts.items() if key in self.attributes}
        return replace(node, attributes=self.attributes | repeated)

    def named(self, name: str) -> "Node":
        """With its host name in step, if that was its name."""
        is_host = self.attributes.get("unique.hostname") == self.name
        attributes = self.attributes | ({"unique.hostname": name} if is_host else {})
        return replace(self, name=name, attributes=attributes)

    def with_drivers(self, drivers: dict[str, bool]) -> "Node":
        """With the attributes that announce them in step, or a removed one would still be found."""
        gone = {f"driver.{name}" for name in self.drivers if name not in drivers}
        new = {f"driver.{name}": "1" for name in drivers if name not in self.drivers}
        kept = {key: value for key, value in self.attributes.items() if key not in gone}
        return replace(self, drivers=drivers, attributes=kept | new)

    def is_same_machine(self, other: "Node") -> bool:
        """Whether the two differ in nothing but their state."""
        names = ("status", "eligible", "drain", "lost_at", "last_drain")
        state = {name: getattr(other, name) for name in names}
        return replace(self, **state) == other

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
