"""A machine as a person describes it, and the defaults that complete it.

The defaults block nothing: a job that asks only for what Nomad commonly offers can run.
"""

import unicodedata
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from schedweb.domain.node import MAX_CORES, Node
from schedweb.formats.inventory.stated import Stated
from schedweb.formats.inventory.volumes import DeclaredVolume
from schedweb.hcl import quote

CORE_MHZ = 2000
DISK = 1024 * 1024
DRIVERS = ("docker", "exec", "exec2", "java", "podman", "qemu", "raw_exec")
_SIGNALS = (
    "ABRT ALRM BUS CHLD CONT FPE HUP ILL INT IO IOT KILL NULL PIPE PROF QUIT SEGV STOP SYS TERM "
    "TRAP TSTP TTIN TTOU URG USR1 USR2 WINCH XCPU XFSZ"
)
_CNI_PLUGINS = ("bridge", "consul-cni", "firewall", "host-local", "loopback", "portmap")
ATTRIBUTES = {
    "kernel.name": "linux",
    "cpu.arch": "amd64",
    "os.signals": ",".join(f"SIG{name}" for name in _SIGNALS.split()),
    "nomad.version": "1.11.3",
    "nomad.service_discovery": "true",
    "consul.version": "1.21.0",
    "consul.grpc": "8502",
    "consul.partition": "default",
    "vault.version": "1.20.0",
    "plugins.secrets.nomad.version": "1.0.0",
    "plugins.secrets.vault.version": "1.0.0",
    **{f"plugins.cni.version.{plugin}": "v1.7.1" for plugin in _CNI_PLUGINS},
}
_KERNEL_ARCHES = {"amd64": "x86_64", "arm64": "aarch64"}
_DEFAULTS_IN_WORDS = {
    "datacenter": '"dc1"',
    "pool": '"default"',
    "disk": "1 TiB",
    "cores": f"one for every {CORE_MHZ:,} MHz",
    "drivers": ", ".join(DRIVERS),
}
_ASSUMED = (
    "Unless it says otherwise, a new node is Linux on amd64 with Nomad 1.11.3, Consul, Vault, "
    "the CNI plugins and bridge networking."
)


@dataclass(frozen=True, slots=True)
class Inventory:
    """The nodes of a file, each whole, as it would be added to a cluster, and its volumes."""

    kind: Literal["hcl", "csv", "json"]  # a workbook is "csv" too
    nodes: tuple[Node, ...]
    remarks: tuple[str, ...] = ()  # how the file was read, and what was passed over
    stated: Mapping[str, Stated] = field(default_factory=dict)  # by id; JSON states everything
    volumes: tuple[DeclaredVolume, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        return self.notes_on_adding(self.nodes)

    def notes_on_adding(self, added: Sequence[Node]) -> tuple[str, ...]:
        """The remarks, and the defaults that complete those of its nodes."""
        described = [self.stated[node.id] for node in added if node.id in self.stated]
        return (*self.remarks, *_defaults_taken(described))


@dataclass(slots=True)
class Machine:
    """A node as a file gives it. None means the default; a None attribute removes the default."""

    name: str
    cpu: int
    memory: int
    disk: int | None = None
    cores: int | None = None
    datacenter: str | None = None
    pool: str | None = None
    node_class: str | None = None
    drivers: list[str] | None = None
    unhealthy_drivers: list[str] = field(default_factory=list)
    meta: dict[str, str | None] = field(default_factory=dict)
    attributes: dict[str, str | None] = field(default_factory=dict)

    def node(self) -> Node:
        cores = self.cores or min(max(round(self.cpu / CORE_MHZ), 1), MAX_CORES)
        drivers = self._drivers()
        attributes = {
            **ATTRIBUTES,
            "kernel.arch": _KERNEL_ARCHES.get(self.attributes.get("cpu.arch") or "amd64"),
            "unique.hostname": self.name,
            "cpu.numcores": str(cores),
            "cpu.totalcompute": str(self.cpu),
            "memory.totalbytes": str(self.memory * 2**20),
            **{f"driver.{name}": "1" for name in drivers},
            **self.attributes,
        }
        return Node(
            id=node_id(self.name),
            name=self.name,
            cpu=self.cpu,
            memory=self.memory,
            disk=DISK if self.disk is None else self.disk,
            datacenter=self.datacenter or "dc1",
            pool=self.pool or "default",
            node_class=self.node_class or "",
            cores=tuple(range(cores)),
            core_mhz=self.cpu // cores,
            attributes={key: value for key, value in attributes.items() if value is not None},
            meta={key: value for key, value in self.meta.items() if value is not None},
            drivers=drivers,
            network_modes=("host", "bridge"),
        )

    def stated(self) -> Stated:
        optional = ("disk", "cores", "datacenter", "pool", "node_class", "drivers")
        paths: set[tuple[str, ...]] = {(n,) for n in optional if getattr(self, n) is not None}
        paths |= {("meta", key) for key in self.meta}
        paths |= {("attributes", key) for key in self.attributes}
        paths |= {("drivers", name) for name in self.unhealthy_drivers}
        paths |= {("drivers", name) for name in DRIVERS if f"driver.{name}" in self.attributes}
        if self.attributes.get("cpu.arch") in _KERNEL_ARCHES:
            paths.add(("attributes", "kernel.arch"))
        return Stated(paths)

    def _drivers(self) -> dict[str, bool]:
        # A reported driver overrules its attribute, so one that has an attribute gets no default.
        assumed = [name for name in DRIVERS if f"driver.{name}" not in self.attributes]
        healthy = dict.fromkeys(assumed if self.drivers is None else self.drivers, True)
        return healthy | dict.fromkeys(self.unhealthy_drivers, False)


def node_id(name: str) -> str:
    """The same name always gives the same id, so importing again updates a node."""
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


def _defaults_taken(described: Sequence[Stated]) -> Iterator[str]:
    lacking = Counter(name for one in described for name in _DEFAULTS_IN_WORDS if not one.has(name))
    for name, default in _DEFAULTS_IN_WORDS.items():
        if count := lacking[name]:
            yield f"Default {name} for {count:,} node{'s' * (count > 1)}: {default}."
    if described:
        yield _ASSUMED


def near_twins(nodes: Sequence[Node]) -> Iterator[str]:
    """Jobs match these names exactly, so "East" beside "east" is likely a typo."""
    for what, usual in (("datacenter", "dc1"), ("pool", "default"), ("node_class", "")):
        spellings = defaultdict(list)
        for name in sorted({usual, *(getattr(one, what) for one in nodes)}):
            spellings[unicodedata.normalize("NFKC", name).lower().strip(" .")].append(name)
        for names in spellings.values():
            if len(names) > 1:
                listed = " and ".join(map(quote, names))
                yield f"{listed} are not the same {what.removeprefix('node_')}."
