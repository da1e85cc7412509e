"""Updating a known node with only what an inventory states about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from schedweb.domain.node import Address, CsiPlugin, DeviceGroup, Node

T = TypeVar("T")

# The fields that are taken as they are. The others follow from one another, or have parts.
_PLAIN = (
    *("datacenter", "pool", "node_class", "disk", "max_allocs", "status"),
    *("reserved_cpu", "reserved_memory", "reserved_disk", "reserved_ports"),
    *("network_modes", "dynamic_ports"),
)


@dataclass(slots=True)
class Stated:
    """Which of a node's values its file gave. The others are defaults, and only for a new node.

    A path goes from a field to its parts: ("disk",), ("meta", "rack"), ("devices", name, "count").
    """

    paths: set[tuple[str, ...]] = field(default_factory=set)
    withheld_cores: tuple[tuple[int, int], ...] | None = None  # ranges that it keeps for itself
    is_net: bool = False  # its cpu, memory and disk leave out what it reserves for itself

    def add(self, *path: str) -> None:
        self.paths.add(path)

    def add_given(self, path: tuple[str, ...], /, **values: object) -> None:
        self.paths.update((*path, key) for key, value in values.items() if value is not None)

    def has(self, *path: str) -> bool:
        return path in self.paths

    def keys(self, *path: str) -> list[str]:
        """The keys that were given just below a path."""
        return sorted(each[-1] for each in self.paths if each[:-1] == path)


def updated(known: Node, read: Node, stated: Stated) -> Node:
    """`read` is the node as it would be added."""
    node = replace(known, **{name: getattr(read, name) for name in _PLAIN if stated.has(name)})
    cpu, memory = read.cpu, read.memory
    if stated.is_net:
        cpu, memory = cpu + node.reserved_cpu, memory + node.reserved_memory
        node = replace(node, disk=read.disk + node.reserved_disk) if stated.has("disk") else node
    node = node.resized(cpu, memory, read.core_count if stated.has("cores") else None)
    if stated.withheld_cores is not None:
        node = withholding(node, stated.withheld_cores, stated.has("reserved_cpu"))
    drivers = read.drivers if stated.has("drivers") else node.drivers
    node = node.named(read.name).with_drivers(
        _merged(drivers, read.drivers, stated.keys("drivers"))
    )
    volumes = {name: read.volumes[name] for name in stated.keys("volumes")} | node.volumes
    return replace(
        node,
        meta=_merged(node.meta, read.meta, stated.keys("meta")),
        attributes=_merged(node.attributes, read.attributes, stated.keys("attributes")),
        volumes=_merged(volumes, read.volumes, stated.keys("read_only_volumes")),
        addresses=_addresses(known, read, stated),
        devices=_devices(known, read, stated),
        csi_plugins=_plugins(known, read, stated),
    )


def withholding(node: Node, ranges: tuple[tuple[int, int], ...], keeps_cpu: bool) -> Node:
    """The node with just those cores kept for itself, and their MHz unless it `keeps_cpu`."""
    every = range(node.core_count)
    cores = tuple(core for core in every if not any(low <= core <= high for low, high in ranges))
    mhz = node.reserved_cpu if keeps_cpu else node.mhz_of(set(every) - set(cores))
    return replace(node, cores=cores, reserved_cpu=mhz)


def _merged(known: Mapping[str, T], read: Mapping[str, T], keys: list[str]) -> dict[str, T]:
    """A key that was stated and has no value was given as null, which removes it."""
    kept = {key: value for key, value in known.items() if key in read or key not in keys}
    return kept | {key: read[key] for key in keys if key in read}


def _addresses(known: Node, read: Node, stated: Stated) -> tuple[Address, ...]:
    given = {one.network: one for one in read.addresses if stated.has("addresses", one.network)}
    addresses = []
    for address in known.addresses:
        path = "addresses", address.network
        parts = {part: getattr(given[address.network], part) for part in stated.keys(*path)}
        addresses.append(replace(address, **parts))
    for name, new in given.items():
        if all(address.network != name for address in addresses):
            # Its made-up address may be that of a network which this file leaves out.
            taken = {address.ip for address in addresses}
            ips = (new.ip, *(f"0.0.0.{number}" for number in range(1, len(taken) + 2)))
            free = next(ip for ip in ips if ip not in taken)
            addresses.append(new if stated.has("addresses", name, "ip") else replace(new, ip=free))
    return tuple(addresses)


def _plugins(known: Node, read: Node, stated: Stated) -> dict[str, CsiPlugin]:
    plugins = _merged(known.csi_plugins, read.csi_plugins, stated.keys("csi_plugins"))
    for name in known.csi_plugins.keys() & read.csi_plugins.keys():
        old, new, path = known.csi_plugins[name], read.csi_plugins[name], ("csi_plugins", name)
        topology = _merged(old.topology, new.topology, stated.keys(*path, "topology"))
        parts = {part: getattr(new, part) for part in stated.keys(*path)}
        plugins[name] = replace(old, topology=topology, **parts)
    return plugins


def _devices(known: Node, read: Node, stated: Stated) -> tuple[DeviceGroup, ...]:
    groups = {group.name: group for group in known.devices}
    given = {group.name: group for group in read.devices}
    for name in stated.keys("devices"):
        if name not in given:  # its count is 0
            groups.pop(name, None)
        elif name in groups:
            groups[name] = _device_group(groups[name], given[name], stated)
        else:
            groups[name] = given[name]
    return tuple(groups.values())


def _device_group(known: DeviceGroup, read: DeviceGroup, stated: Stated) -> DeviceGroup:
    """Instances keep their ids, since allocations hold them by id."""
    path, ids = ("devices", known.name), known.ids + known.unhealthy_ids
    if stated.has(*path, "count"):
        wanted = read.ids + read.unhealthy_ids
        ids = tuple(dict.fromkeys(ids + wanted))[: len(wanted)]
    unhealthy = [id for id in ids if id in known.unhealthy_ids]
    if stated.has(*path, "unhealthy") and len(unhealthy) != len(read.unhealthy_ids):
        worst_first = dict.fromkeys([*unhealthy, *reversed(ids)])
        unhealthy = list(worst_first)[: len(read.unhealthy_ids)]
    return replace(
        known,
        ids=tuple(id for id in ids if id not in unhealthy),
        unhealthy_ids=tuple(id for id in ids if id in unhealthy),
        attributes=_merged(known.attributes, read.attributes, stated.keys(*path, "attributes")),
    )
