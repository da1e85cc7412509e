"""Write nodes as Nomad's documents."""

import re

from schedweb.domain.node import CsiPlugin, DeviceGroup, Drain, LastDrain, Node
from schedweb.formats.nomad.nodes import MAX_INT64
from schedweb.formats.nomad.wire import Document, nanoseconds, port_text, timestamp

_QUANTITY = re.compile(r"(-?[0-9]{1,18}(\.[0-9]+)?)(?: ([kKMGTPE]i?B(?:/s)?|[MG]Hz|[mkMG]?W))?")


def node_stub(node: Node, *, resources: bool = False) -> Document:
    """An entry of `GET /v1/nodes`."""
    stub = _summary(node) | {
        "Address": node.addresses[0].ip if node.addresses else "",
        "Version": node.attributes.get("nomad.version", ""),
    }
    return stub | _resources(node) if resources else stub


def node_document(node: Node) -> Document:
    """The answer to `GET /v1/node/:id`."""
    return {
        **_summary(node),
        **_resources(node),
        "Attributes": node.attributes,
        "Meta": node.meta,
        "NodeMaxAllocs": node.max_allocs,
        "DrainStrategy": _drain_strategy(node.drain) if node.drain else None,
        "HostVolumes": {
            name: {"Name": name, "Path": "", "ReadOnly": read_only}
            for name, read_only in node.volumes.items()
        }
        | {name: {"Name": name, "Path": "", "ID": id} for name, id in node.dynamic_volumes.items()},
        "CSINodePlugins": {id: _plugin(id, each, node) for id, each in node.csi_plugins.items()},
        "HostNetworks": {
            address.network: {
                "Name": address.network,
                "ReservedPorts": port_text(address.reserved_ports),
            }
            for address in node.addresses
            if address.network != "default"
        },
        "Events": [],
        "HTTPAddr": "",
    }


def _summary(node: Node) -> Document:
    return {
        "ID": node.id,
        "Name": node.name,
        "Datacenter": node.datacenter,
        "NodePool": node.pool,
        "NodeClass": node.node_class,
        "Status": node.status,
        "StatusDescription": "",
        "SchedulingEligibility": "eligible" if node.eligible else "ineligible",
        "Drain": node.drain is not None,
        "LastDrain": _last_drain(node.last_drain) if node.last_drain else None,
        "Drivers": {
            name: {"Detected": True, "Healthy": healthy} for name, healthy in node.drivers.items()
        },
    }


def _resources(node: Node) -> Document:
    ip = node.addresses[0].ip if node.addresses else ""
    addresses = [
        {"Alias": one.network, "Address": one.ip, "ReservedPorts": port_text(one.reserved_ports)}
        for one in node.addresses
    ]
    cores = [{"ID": core, "GuessSpeed": node.mhz_of([core])} for core in node.cores]
    all_cores = max(len(cores), node.cpu // node.core_mhz if node.core_mhz else 0)
    if node.core_speeds:
        all_cores = node.core_count
    return {
        "NodeResources": {
            "Cpu": {
                "CpuShares": node.cpu,
                "TotalCpuCores": min(all_cores, 65_535),  # Nomad's clients hold it in 16 bits
                "ReservableCpuCores": list(node.cores),
            },
            "Processors": {"Topology": {"Cores": cores, "OverrideTotalCompute": node.cpu}},
            "Memory": {"MemoryMB": node.memory},
            "Disk": {"DiskMB": node.disk},
            "Networks": [
                {"Mode": mode, "IP": ip if mode == "host" else ""} for mode in node.network_modes
            ],
            "NodeNetworks": [{"Mode": "host", "Addresses": addresses}],
            "Devices": [_devices(group) for group in node.devices],
            "MinDynamicPort": node.dynamic_ports[0],
            "MaxDynamicPort": node.dynamic_ports[1],
        },
        "ReservedResources": {
            "Cpu": {"CpuShares": node.reserved_cpu},
            "Memory": {"MemoryMB": node.reserved_memory},
            "Disk": {"DiskMB": node.reserved_disk},
            "Networks": {"ReservedHostPorts": port_text(node.reserved_ports)},
        },
    }


def _plugin(id: str, plugin: CsiPlugin, node: Node) -> Document:
    info = {
        "ID": node.name,
        "MaxVolumes": MAX_INT64 if plugin.max_volumes is None else plugin.max_volumes,
        "AccessibleTopology": {"Segments": plugin.topology} if plugin.topology else None,
    }
    return {"PluginID": id, "Healthy": plugin.healthy, "NodeInfo": info}


def _devices(group: DeviceGroup) -> Document:
    return {
        "Vendor": group.vendor,
        "Type": group.type,
        "Name": group.model,
        "Instances": [{"ID": id, "Healthy": True} for id in group.ids]
        + [{"ID": id, "Healthy": False} for id in group.unhealthy_ids],
        "Attributes": {name: _typed(text) for name, text in group.attributes.items()},
    }


def _typed(text: str) -> Document:
    if text in ("true", "false"):
        return {"Bool": text == "true"}
    if match := _QUANTITY.fullmatch(text):
        kind, number = ("Float", float(match[1])) if match[2] else ("Int", int(match[1]))
        if str(number) == match[1]:  # a version such as 535.10 stays text
            return {kind: number, "Unit": match[3] or ""}
    return {"String": text}


def _last_drain(drain: LastDrain) -> Document:
    ending = "canceled" if drain.cancelled else "complete"
    return {
        "StartedAt": timestamp(drain.started_at),
        "UpdatedAt": timestamp(drain.ended_at or drain.started_at),
        "Status": "draining" if drain.ended_at is None else ending,
        "Meta": {"message": drain.message} if drain.message else None,
    }


def _drain_strategy(drain: Drain) -> Document:
    # Nomad's 0 means no deadline, so a drain that is forced at once needs a negative one.
    allowed = 0 if drain.deadline is None else max(drain.deadline - drain.started_at, 0) or -1
    return {
        "Deadline": nanoseconds(allowed),
        "ForceDeadline": timestamp(drain.deadline),
        "IgnoreSystemJobs": drain.ignore_system_jobs,
        "StartedAt": timestamp(drain.started_at),
    }
