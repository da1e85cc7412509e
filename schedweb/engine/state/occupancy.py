"""What takes a node's room, and how much of it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from schedweb.domain.allocation import Allocation, Resources
from schedweb.domain.node import Node
from schedweb.domain.reservation import Hold

# The dimensions of room. PORTS counts dynamic ones; each device group has one from DEVICES on.
CPU, MEMORY, DISK, ALLOCATIONS, CORES, PORTS, DEVICES = range(7)


class Held(NamedTuple):
    """A hold on a node, with the name of its reservation."""

    reservation: str
    hold: Hold


class NodeOccupancy(NamedTuple):
    """Everything that takes room on one node."""

    allocations: tuple[Allocation, ...] = ()
    holds: tuple[Held, ...] = ()

    def resources(self) -> Iterator[Resources]:
        yield from (allocation.resources for allocation in self.allocations)
        yield from (held.hold.resources for held in self.holds)

    def unused(self, hold: Hold) -> tuple[int, int, int, int]:
        """The cpu, memory, disk and allocation slot of a hold that no owner has taken."""
        size = hold.resources
        drawn = [a.resources for a in self.allocations if a.hold_id == hold.id]
        return (
            max(size.cpu - sum(r.cpu for r in drawn), 0),
            max(size.memory - sum(r.memory for r in drawn), 0),
            max(size.disk - sum(r.disk for r in drawn), 0),
            0 if drawn else 1,
        )


class Taken:
    """The ports, cores and devices that are in use on one node."""

    __slots__ = ("cores", "devices", "ports")

    def __init__(self, resources: Iterable[Resources] = ()) -> None:
        self.ports: set[tuple[str, int]] = set()
        self.cores: set[int] = set()
        self.devices: set[tuple[str, str]] = set()
        for each in resources:
            self.add(each)

    def add(self, resources: Resources) -> None:
        for port in resources.ports:
            self.ports.add((port.ip, port.value))
        for task in resources.tasks:
            if task.cores or task.devices:
                self.cores.update(task.cores)
                self.devices.update((d.name, id) for d in task.devices for id in d.ids)

    def counts(self, node: Node, width: int) -> list[int]:
        """How many of the node's cores, ports and devices are in use, from CORES on."""
        counts = [0] * (width - CORES)
        if self.cores:
            counts[0] = len(self.cores.intersection(node.cores))
        if self.ports:
            low, high = node.dynamic_ports
            counts[PORTS - CORES] = len([0 for _, number in self.ports if low <= number <= high])
        if self.devices:
            for slot, group in enumerate(node.devices, DEVICES - CORES):
                name = group.name
                counts[slot] = sum((name, id) in self.devices for id in group.ids)
        return counts


def usage(node: Node, occupancy: NodeOccupancy, width: int) -> list[int]:
    """The room taken in each of `width` dimensions. An allocation in a hold is counted once."""
    cpu = memory = disk = 0
    taken = Taken()
    for allocation in occupancy.allocations:
        resources = allocation.resources
        cpu += resources.cpu
        memory += resources.memory
        disk += resources.disk
        taken.add(resources)
    totals = [cpu, memory, disk, len(occupancy.allocations)]
    for held in occupancy.holds:
        totals = [a + b for a, b in zip(totals, occupancy.unused(held.hold), strict=True)]
        taken.add(held.hold.resources)
    return totals + taken.counts(node, width)


def amounts(*resources: Resources) -> dict[str, int]:
    """What those take together, keyed as by `by_rule`."""
    cpu = memory = disk = ports = cores = devices = 0
    for each in resources:
        cpu += each.cpu
        memory += each.memory
        disk += each.disk
        ports += len(each.ports)
        for task in each.tasks:
            cores += len(task.cores)
            for device in task.devices:
                devices += len(device.ids)
    return by_rule(cpu, memory, disk, ports, cores, devices)


def by_rule(
    cpu: int, memory: int, disk: int, ports: int, cores: int, devices: int
) -> dict[str, int]:
    """Amounts by the name of the rule that guards each. The last three are left out if 0."""
    named = {"cpu": cpu, "memory": memory, "disk": disk}
    if ports:
        named["ports"] = ports
    if cores:
        named["cores"] = cores
    if devices:
        named["devices"] = devices
    return named
