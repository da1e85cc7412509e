"""Expand a short node description into the documents that Nomad's `GET /v1/node/:id` returns.

    {"name": "web", "count": 3, "datacenter": "dc1", "cpu": 4000, "memory": 8192,
     "meta": {"rack": "r1"}}

gives nodes web-0, web-1 and web-2. Without "count" the one node is named "web".

A node has 4000 MHz on 4 cores, 8192 MB of memory, 100000 MB of disk and healthy docker and
exec drivers unless it says otherwise. The other keys, by example:

    pool = "gpu", class = "large", max_allocs = 10, attributes = {"cpu.arch" = "arm64"}
    drivers = {docker = false}                  detected, but unhealthy
    reserved = {cpu = 500, memory = 256, disk = 1000, ports = "22,8000-8010"}
    dynamic_ports = [20000, 20009], host_networks = ["default", "public"]
    network_modes = ["bridge"], volumes = {data = "rw", certs = "ro"}
    devices = [{id = "nvidia/gpu/T4", count = 4, unhealthy = 1,
                attributes = {memory = {Int = 16, Unit = "GiB"}}}]
"""

import uuid
from typing import Any

Json = dict[str, Any]

ATTRIBUTES = {
    "kernel.name": "linux",
    "cpu.arch": "amd64",
    "os.name": "debian",
    "nomad.version": "1.11.3",
    "nomad.service_discovery": "true",
}


def expand(descriptions: list[Json], scope: str = "") -> list[Json]:
    """One document for each node described. Nodes of one name get other ids in another `scope`."""
    nodes = []
    for spec in descriptions:
        name = spec["name"]
        names = [f"{name}-{i}" for i in range(spec["count"])] if "count" in spec else [name]
        nodes += [_node(name, spec, scope) for name in names]
    return nodes


def node_id(name: str, scope: str = "") -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, scope + name))


def _node(name: str, spec: Json, scope: str) -> Json:
    cpu, cores = spec.get("cpu", 4000), spec.get("cores", 4)
    drivers = spec.get("drivers", {"docker": True, "exec": True})
    reserved = spec.get("reserved", {})
    low_port, high_port = spec.get("dynamic_ports", [20000, 32000])
    modes = [{"Mode": mode} for mode in spec.get("network_modes", [])]
    attributes = {
        **ATTRIBUTES,
        "unique.hostname": name,
        **{f"driver.{driver}": "1" for driver in drivers},
        **spec.get("attributes", {}),
    }
    return {
        "ID": node_id(name, scope),
        "Name": name,
        "Datacenter": spec.get("datacenter", "dc1"),
        "NodePool": spec.get("pool", "default"),
        "NodeClass": spec.get("class", ""),
        "NodeMaxAllocs": spec.get("max_allocs", 0),
        "Status": "ready",
        "SchedulingEligibility": "eligible",
        "Attributes": {key: value for key, value in attributes.items() if value is not None},
        "Meta": spec.get("meta", {}),
        "Drivers": {name: {"Detected": True, "Healthy": ok} for name, ok in drivers.items()},
        "HostVolumes": {
            name: {"Name": name, "Path": f"/srv/{name}", "ReadOnly": mode == "ro"}
            for name, mode in spec.get("volumes", {}).items()
        },
        "NodeResources": {
            "Cpu": {
                "CpuShares": cpu,
                "TotalCpuCores": cores,
                "ReservableCpuCores": list(range(cores)),
            },
            "Memory": {"MemoryMB": spec.get("memory", 8192)},
            "Disk": {"DiskMB": spec.get("disk", 100_000)},
            "Networks": [
                {"Mode": "host", "Device": "eth0", "IP": _address(name), "MBits": 1000},
                *modes,
            ],
            "NodeNetworks": [
                {
                    "Mode": "host",
                    "Device": "eth0",
                    "Speed": 1000,
                    "Addresses": [
                        {"Family": "ipv4", "Alias": alias, "Address": _address(name, alias)}
                        for alias in spec.get("host_networks", ["default"])
                    ],
                },
                *modes,
            ],
            "Devices": [_device(name, device) for device in spec.get("devices", [])],
            "MinDynamicPort": low_port,
            "MaxDynamicPort": high_port,
        },
        "ReservedResources": {
            "Cpu": {"CpuShares": reserved.get("cpu", 0)},
            "Memory": {"MemoryMB": reserved.get("memory", 0)},
            "Disk": {"DiskMB": reserved.get("disk", 0)},
            "Networks": {"ReservedHostPorts": reserved.get("ports", "")},
        },
    }


def _address(node_name: str, network: str = "default") -> str:
    seed = node_name if network == "default" else f"{node_name}/{network}"
    return "127." + ".".join(str(byte) for byte in uuid.UUID(node_id(seed)).bytes[:3])


def _device(node_name: str, spec: Json) -> Json:
    vendor, kind, model = spec["id"].split("/")
    return {
        "Vendor": vendor,
        "Type": kind,
        "Name": model,
        "Attributes": spec.get("attributes", {}),
        "Instances": [
            {"ID": f"{node_name}-{model}-{i}", "Healthy": i >= spec.get("unhealthy", 0)}
            for i in range(spec["count"])
        ],
    }
