"""Read Nomad's node documents, as `GET /v1/node/:id` or `nomad node status -json ID` gives them."""

import msgspec

from schedweb.domain.node import Address, CsiPlugin, DeviceGroup, Drain, LastDrain, Node
from schedweb.formats.node_checks import MAX_NODES, checked
from schedweb.formats.nomad import node_wire as wire
from schedweb.formats.nomad.wire import (
    port_ranges,
    read_each,
    seconds,
    split,
)
from schedweb.formats.problems import Problem, Unreadable

MAX_INT64 = 2**63 - 1
LIST_FORM = (
    "This is the list form of `nomad node status -json`, which lacks the nodes' attributes, meta "
    "and resources. Run `schedweb import nomad`, or save each node whole: "
    "for id in $(nomad node status -quiet); do nomad node status -json $id; done > nodes.json"
)
_WHERE_ELSE = {
    "jobs": "Submit a job, or import the whole folder that it was exported in.",
    "allocations": "Import the whole folder that it was exported in.",
}


def read_nodes(data: bytes | str) -> list[Node]:
    """Read one document, a list of them, or several in a row."""
    return nodes_from(split(data))


def nodes_from(documents: list[msgspec.Raw]) -> list[Node]:
    if len(documents) > MAX_NODES:
        raise Unreadable(f"There are {len(documents):,} nodes here. The limit is {MAX_NODES:,}.")
    if documents and (other := _other_kind(documents[0])):
        raise Unreadable(f"This file holds {other}, not nodes. {_WHERE_ELSE[other]}")
    nodes = read_each(documents, "node", wire.Node, _node)
    first: dict[str, int] = {}
    repeats = [
        Problem(f"Node {first[node.id]} has the same ID.", place=f"node {position} ({node.name})")
        for position, node in enumerate(nodes, 1)
        if first.setdefault(node.id, position) != position
    ]
    if repeats:
        raise Unreadable(repeats)
    return nodes


def _other_kind(document: msgspec.Raw) -> str | None:
    try:
        keys = msgspec.json.decode(document, type=dict[str, msgspec.Raw]).keys()
    except (ValueError, RecursionError):
        return None
    return "allocations" if "JobID" in keys else "jobs" if keys & {"Job", "TaskGroups"} else None


def _node(document: wire.Node) -> Node:
    if document.Version is not None and document.Meta is None:
        raise Unreadable(LIST_FORM)
    total, reserved = _totals(document), _reserved(document)
    cpu, speeds, core_mhz = _processor(total)
    reserved_cpu = reserved.Cpu or wire.Processor()
    withheld = set(reserved_cpu.ReservedCpuCores or ())
    modes = dict.fromkeys(network.Mode or "host" for network in total.Networks or ())
    drivers, volumes = document.Drivers or {}, document.HostVolumes or {}
    node = Node(
        id=document.ID,
        name=document.Name or document.ID,
        cpu=cpu,
        memory=(total.Memory or wire.Size()).MemoryMB or 0,
        disk=(total.Disk or wire.Size()).DiskMB or 0,
        datacenter=document.Datacenter or "dc1",
        pool=document.NodePool or "default",
        node_class=document.NodeClass or "",
        reserved_cpu=reserved_cpu.CpuShares or 0,
        reserved_memory=(reserved.Memory or wire.Size()).MemoryMB or 0,
        reserved_disk=(reserved.Disk or wire.Size()).DiskMB or 0,
        reserved_ports=port_ranges(
            (reserved.Networks or wire.ReservedNetworks()).ReservedHostPorts
        ),
        cores=tuple(sorted(speeds.keys() - withheld)),
        core_mhz=core_mhz,
        core_speeds={core: mhz for core, mhz in speeds.items() if mhz != core_mhz},
        max_allocs=document.NodeMaxAllocs or 0,
        attributes=_present(document.Attributes),
        meta=_present(document.Meta),
        drivers={name: bool(d and d.Detected and d.Healthy) for name, d in drivers.items()},
        addresses=_addresses(total, document.HostNetworks or {}),
        network_modes=tuple(modes) or ("host",),
        dynamic_ports=(total.MinDynamicPort or 20_000, total.MaxDynamicPort or 32_000),
        volumes={name: bool(v.ReadOnly) for name, v in volumes.items() if v and not v.ID},
        dynamic_volumes={name: v.ID for name, v in volumes.items() if v and v.ID},
        csi_plugins={id: _plugin(p) for id, p in (document.CSINodePlugins or {}).items() if p},
        devices=tuple(map(_device_group, total.Devices or ())),
        status=document.Status or "ready",
        eligible=document.SchedulingEligibility != "ineligible",
        drain=_drain(document),
        last_drain=_last_drain(document.LastDrain) if document.LastDrain else None,
    )
    return checked(node)


def _totals(document: wire.Node) -> wire.Sizes:
    if document.NodeResources:
        return document.NodeResources
    if flat := document.Resources:
        return wire.Sizes(
            Cpu=wire.Processor(flat.CPU), Memory=flat, Disk=flat, Networks=flat.Networks
        )
    raise ValueError("NodeResources is missing, so this is not a whole node document.")


def _reserved(document: wire.Node) -> wire.Reserve:
    flat = document.Reserved or wire.FlatResources()
    return document.ReservedResources or wire.Reserve(
        Cpu=wire.Processor(flat.CPU), Memory=flat, Disk=flat
    )


def _processor(total: wire.Sizes) -> tuple[int, dict[int, int], int]:
    """The MHz in all, that of each core that tasks may take, and that of the first."""
    topology = total.Processors.Topology if total.Processors else None
    if topology and topology.Cores:
        usable = [core for core in topology.Cores if not core.Disable]
        mhz = topology.OverrideTotalCompute or sum(core.mhz for core in topology.Cores)
        return mhz, {core.ID: core.mhz for core in usable}, (usable or topology.Cores)[0].mhz
    cpu = total.Cpu or wire.Processor()
    mhz, cores = cpu.CpuShares or 0, cpu.ReservableCpuCores or []
    count = cpu.TotalCpuCores or len(cores)
    each = mhz // count if count else 0
    return mhz, dict.fromkeys(cores, each), each


def _addresses(total: wire.Sizes, named: dict[str, wire.HostNetwork | None]) -> tuple[Address, ...]:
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
    default = named.get("default") or wire.HostNetwork()
    return (Address(ip, "default", port_ranges(default.ReservedPorts)), *others)


def _device_group(devices: wire.DeviceGroup) -> DeviceGroup:
    instances, attributes = devices.Instances or (), devices.Attributes or {}
    return DeviceGroup(
        vendor=devices.Vendor,
        type=devices.Type,
        model=devices.Name,
        ids=tuple(instance.ID for instance in instances if instance.Healthy),
        unhealthy_ids=tuple(instance.ID for instance in instances if not instance.Healthy),
        attributes={name: value.text for name, value in attributes.items() if value},
    )


def _plugin(plugin: wire.Plugin) -> CsiPlugin:
    info = plugin.NodeInfo or wire.PluginNode()
    limit = info.MaxVolumes or 0  # a client reports "no limit" as the greatest number
    segments = (info.AccessibleTopology or wire.Topology()).Segments or {}
    return CsiPlugin(bool(plugin.Healthy), None if limit >= MAX_INT64 else limit, segments)


def _last_drain(record: wire.DrainRecord) -> LastDrain:
    return LastDrain(
        started_at=seconds(record.StartedAt) or 0,
        ended_at=None if record.Status == "draining" else seconds(record.UpdatedAt),
        cancelled=record.Status == "canceled",
        message=(record.Meta or {}).get("message", ""),
    )


def _drain(document: wire.Node) -> Drain | None:
    if not (drain := document.DrainStrategy):
        return Drain(started_at=0) if document.Drain else None
    return Drain(
        started_at=seconds(drain.StartedAt) or 0,
        deadline=seconds(drain.ForceDeadline),
        ignore_system_jobs=bool(drain.IgnoreSystemJobs),
    )


def _present(values: dict[str, str | None] | None) -> dict[str, str]:
    return {key: value for key, value in (values or {}).items() if value is not None}
