"""Read Nomad's node documents, as `GET /v1/node/:id` or `nomad node status -json ID` gives them."""

from datetime import datetime
from typing import Literal

import msgspec

from schedweb.domain.node import Address, DeviceGroup, Drain, Node, NodeStatus
from schedweb.formats.node_checks import MAX_NODES, checked
from schedweb.formats.nomad.wire import (
    Amount,
    PortNumber,
    Wire,
    port_ranges,
    read_each,
    seconds,
    split,
)
from schedweb.formats.problems import Problem, Unreadable

LIST_FORM = (
    "This is the list form of `nomad node status -json`, which lacks the nodes' attributes, meta "
    "and resources. Run `schedweb import nomad`, or save each node whole: "
    "for id in $(nomad node status -quiet); do nomad node status -json $id; done > nodes.json"
)


class _Cpu(Wire):
    CpuShares: Amount | None = None
    TotalCpuCores: Amount | None = None
    ReservableCpuCores: list[Amount] | None = None
    ReservedCpuCores: list[Amount] | None = None


class _Core(Wire):
    ID: Amount = 0
    Disable: bool | None = None
    BaseSpeed: Amount | None = None
    MaxSpeed: Amount | None = None
    GuessSpeed: Amount | None = None

    @property
    def mhz(self) -> int:
        return self.BaseSpeed or self.MaxSpeed or self.GuessSpeed or 0


class _Topology(Wire):
    Cores: list[_Core] | None = None
    OverrideTotalCompute: Amount | None = None


class _Processors(Wire):
    Topology: _Topology | None = None


class _Size(Wire):
    MemoryMB: Amount | None = None
    DiskMB: Amount | None = None


class _Address(Wire):
    Address: str | None = None
    Alias: str | None = None
    ReservedPorts: str | None = None


class _Interface(Wire):
    Addresses: list[_Address] | None = None


class _Network(Wire):
    Mode: str | None = None
    IP: str | None = None


class _HostNetwork(Wire):
    CIDR: str | None = None
    Interface: str | None = None
    ReservedPorts: str | None = None


class _Instance(Wire):
    ID: str
    Healthy: bool | None = None


class _Attribute(Wire):
    Int: int | None = None
    Float: float | None = None
    String: str | None = None
    Bool: bool | None = None
    Unit: str | None = None

    @property
    def text(self) -> str:
        if self.Bool is not None:
            return str(self.Bool).lower()
        number = self.Float if self.Int is None else self.Int
        return self.String or "" if number is None else f"{number} {self.Unit or ''}".strip()


class _Devices(Wire):
    Vendor: str
    Type: str
    Name: str
    Instances: list[_Instance] | None = None
    Attributes: dict[str, _Attribute | None] | None = None


class _Resources(Wire):
    Cpu: _Cpu | None = None
    Processors: _Processors | None = None
    Memory: _Size | None = None
    Disk: _Size | None = None
    Networks: list[_Network] | None = None
    NodeNetworks: list[_Interface] | None = None
    Devices: list[_Devices] | None = None
    MinDynamicPort: PortNumber | None = None
    MaxDynamicPort: PortNumber | None = None


class _ReservedNetworks(Wire):
    ReservedHostPorts: str | None = None


class _Reserved(Wire):
    Cpu: _Cpu | None = None
    Memory: _Size | None = None
    Disk: _Size | None = None
    Networks: _ReservedNetworks | None = None


class _FlatResources(_Size):
    """The only form before Nomad 0.9."""

    CPU: Amount | None = None
    Networks: list[_Network] | None = None


class _Driver(Wire):
    Detected: bool | None = None
    Healthy: bool | None = None


class _Volume(Wire):
    ReadOnly: bool | None = None


class _Drain(Wire):
    StartedAt: datetime | None = None
    ForceDeadline: datetime | None = None
    IgnoreSystemJobs: bool | None = None


class _Node(Wire):
    ID: str
    Name: str | None = None
    Datacenter: str | None = None
    NodePool: str | None = None
    NodeClass: str | None = None
    NodeMaxAllocs: Amount | None = None
    Status: Literal[NodeStatus, ""] | None = None
    SchedulingEligibility: Literal["eligible", "ineligible", ""] | None = None
    Drain: bool | None = None
    DrainStrategy: _Drain | None = None
    Attributes: dict[str, str | None] | None = None
    Meta: dict[str, str | None] | None = None
    Drivers: dict[str, _Driver | None] | None = None
    HostVolumes: dict[str, _Volume | None] | None = None
    HostNetworks: dict[str, _HostNetwork | None] | None = None
    NodeResources: _Resources | None = None
    ReservedResources: _Reserved | None = None
    Resources: _FlatResources | None = None
    Reserved: _FlatResources | None = None
    Version: str | None = None  # only an entry of the list has it


def read_nodes(data: bytes | str) -> list[Node]:
    """Read one document, a list of them, or several in a row."""
    return nodes_from(split(data))


def nodes_from(documents: list[msgspec.Raw]) -> list[Node]:
    if len(documents) > MAX_NODES:
        raise Unreadable(f"There are {len(documents):,} nodes here. The limit is {MAX_NODES:,}.")
    nodes = read_each(documents, "node", _Node, _node)
    first: dict[str, int] = {}
    repeats = [
        Problem(f"Node {first[node.id]} has the same ID.", place=f"node {position} ({node.name})")
        for position, node in enumerate(nodes, 1)
        if first.setdefault(node.id, position) != position
    ]
    if repeats:
        raise Unreadable(repeats)
    return nodes


def _node(document: _Node) -> Node:
    if document.Version is not None and document.Meta is None:
        raise Unreadable(LIST_FORM)
    total, reserved = _totals(document), _reserved(document)
    cpu, cores, core_mhz = _processor(total)
    reserved_cpu = reserved.Cpu or _Cpu()
    withheld = set(reserved_cpu.ReservedCpuCores or ())
    modes = dict.fromkeys(network.Mode or "host" for network in total.Networks or ())
    drivers, volumes = document.Drivers or {}, document.HostVolumes or {}
    node = Node(
        id=document.ID,
        name=document.Name or document.ID,
        cpu=cpu,
        memory=(total.Memory or _Size()).MemoryMB or 0,
        disk=(total.Disk or _Size()).DiskMB or 0,
        datacenter=document.Datacenter or "dc1",
        pool=document.NodePool or "default",
        node_class=document.NodeClass or "",
        reserved_cpu=reserved_cpu.CpuShares or 0,
        reserved_memory=(reserved.Memory or _Size()).MemoryMB or 0,
        reserved_disk=(reserved.Disk or _Size()).DiskMB or 0,
        reserved_ports=port_ranges((reserved.Networks or _ReservedNetworks()).ReservedHostPorts),
        cores=tuple(sorted(set(cores) - withheld)),
        core_mhz=core_mhz,
        max_allocs=document.NodeMaxAllocs or 0,
        attributes=_present(document.Attributes),
        meta=_present(document.Meta),
        drivers={name: bool(d and d.Detected and d.Healthy) for name, d in drivers.items()},
        addresses=_addresses(total, document.HostNetworks or {}),
        network_modes=tuple(modes) or ("host",),
        dynamic_ports=(total.MinDynamicPort or 20_000, total.MaxDynamicPort or 32_000),
        volumes={name: bool(volume.ReadOnly) for name, volume in volumes.items() if volume},
        devices=tuple(map(_device_group, total.Devices or ())),
        status=document.Status or "ready",
        eligible=document.SchedulingEligibility != "ineligible",
        drain=_drain(document),
    )
    return checked(node)


def _totals(document: _Node) -> _Resources:
    if document.NodeResources:
        return document.NodeResources
    if flat := document.Resources:
        return _Resources(Cpu=_Cpu(flat.CPU), Memory=flat, Disk=flat, Networks=flat.Networks)
    raise ValueError("NodeResources is missing, so this is not a whole node document.")


def _reserved(document: _Node) -> _Reserved:
    flat = document.Reserved or _FlatResources()
    return document.ReservedResources or _Reserved(Cpu=_Cpu(flat.CPU), Memory=flat, Disk=flat)


def _processor(total: _Resources) -> tuple[int, list[int], int]:
    """The MHz in all, the cores that tasks may take, and the MHz of one of those."""
    topology = total.Processors.Topology if total.Processors else None
    if topology and topology.Cores:
        usable = [core for core in topology.Cores if not core.Disable]
        mhz = topology.OverrideTotalCompute or sum(core.mhz for core in topology.Cores)
        return mhz, [core.ID for core in usable], (usable or topology.Cores)[0].mhz
    cpu = total.Cpu or _Cpu()
    mhz, cores = cpu.CpuShares or 0, cpu.ReservableCpuCores or []
    count = cpu.TotalCpuCores or len(cores)
    return mhz, cores, mhz // count if count else 0


def _addresses(total: _Resources, named: dict[str, _HostNetwork | None]) -> tuple[Address, ...]:
    listed = tuple(
        Address(found.Address or "", found.Alias or "default", port_ranges(found.ReservedPorts))
        for interface in total.NodeNetworks or ()
        for found in interface.Addresses or ()
    )
    if listed:
        return listed
    # The nomad command leaves NodeNetworks out, and with it the host networks' own addresses.
    ip = next((network.IP for network in total.Networks or () if network.IP), "0.0.0.0")
    others = [
        Address(network.CIDR or network.Interface or name, name, port_ranges(network.ReservedPorts))
        for name, network in named.items()
        if network and name != "default"
    ]
    default = named.get("default") or _HostNetwork()
    return (Address(ip, "default", port_ranges(default.ReservedPorts)), *others)


def _device_group(devices: _Devices) -> DeviceGroup:
    instances, attributes = devices.Instances or (), devices.Attributes or {}
    return DeviceGroup(
        vendor=devices.Vendor,
        type=devices.Type,
        model=devices.Name,
        ids=tuple(instance.ID for instance in instances if instance.Healthy),
        unhealthy_ids=tuple(instance.ID for instance in instances if not instance.Healthy),
        attributes={name: value.text for name, value in attributes.items() if value},
    )


def _drain(document: _Node) -> Drain | None:
    if not (drain := document.DrainStrategy):
        return Drain(started_at=0) if document.Drain else None
    return Drain(
        started_at=seconds(drain.StartedAt) or 0,
        deadline=seconds(drain.ForceDeadline),
        ignore_system_jobs=bool(drain.IgnoreSystemJobs),
    )


def _present(values: dict[str, str | None] | None) -> dict[str, str]:
    return {key: value for key, value in (values or {}).items() if value is not None}
