"""What one node lacks for an allocation, as amounts that each eviction adds to."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from schedweb.domain.allocation import Resources
from schedweb.domain.job import Port
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.state.arrays import ALL, Ints
from schedweb.engine.state.occupancy import ALLOCATIONS, CORES, CPU, DEVICES, DISK, MEMORY
from schedweb.engine.state.ports import addresses_for, dynamic_pool, is_reserved

_MOST_WAYS = 64  # of spreading the requests over a node's device groups and addresses


class Need(NamedTuple):
    rule: str
    short: int
    freed_by: Callable[[Resources], int]


def asked_and_free(context: PlacementContext, rows: slice) -> tuple[Ints, Ints]:
    """What one allocation takes on each of those nodes, and what is free, as in `AMOUNTS`."""
    free = context.proposed.free(ALL, rows)
    free = np.array([*free[: CORES + 1], free[DEVICES:].sum(axis=0)])
    alike = [context.memory, context.group.disk, 1, context.cores, context.demand.get("devices", 0)]
    asked = np.empty_like(free)
    asked[0], asked[1:] = context.cpu_on(rows), np.c_[alike]
    return asked, free


def ways_to_fit(context: PlacementContext, row: int) -> Iterator[list[Need]]:
    """Each way in which the node could take the allocation, as what would have to be freed."""
    free = context.proposed.free(slice(None), slice(row, row + 1))[:, 0].tolist()
    cpu = int(context.cpu_on(row)) if context.cores else context.cpu
    node = context.nodes[row]

    def cpu_freed(held: Resources) -> int:
        """A freed core may be the one that is taken next, so only the slowest's MHz are sure."""
        if not (context.cores and node.core_speeds):
            return held.cpu
        return held.cpu - node.mhz_of(held.cores) + len(held.cores) * node.slowest_core_mhz

    needs = [
        Need("cpu", cpu - free[CPU], cpu_freed),
        Need("memory", context.memory - free[MEMORY], lambda held: held.memory),
        Need("disk", context.group.disk - free[DISK], lambda held: held.disk),
        Need("max_allocs", 1 - free[ALLOCATIONS], lambda _: 1),
        Need("cores", context.cores - free[CORES], lambda held: len(held.cores)),
    ]
    ways = product(_device_needs(context, row), _port_needs(context, row))
    for devices, ports in islice(ways, _MOST_WAYS):
        yield [need for need in (*ports, *devices, *needs) if need.short > 0]


def _device_needs(context: PlacementContext, row: int) -> Iterator[list[Need]]:
    groups, device_matches = context.nodes[row].devices, context.device_matches
    choices = [
        [slot for slot in range(len(groups)) if w.matches[slot, row]] for w in device_matches
    ]
    for slots in islice(product(*choices), _MOST_WAYS):
        needs = []
        for slot in set(slots):
            group = groups[slot]
            here = [
                device_match
                for device_match, chosen in zip(device_matches, slots, strict=True)
                if chosen == slot
            ]
            # The whole group must serve all of them, and named instances those that name them.
            claims = [(group.ids, sum(device_match.request.count for device_match in here))]
            claims += [
                (tuple(w.instances(group)), w.request.count) for w in here if w.names_instances
            ]
            for ids, count in claims:
                instances = {(group.name, id) for id in ids}
                spare = len(instances - context.proposed.taken(row).devices)
                needs.append(Need("devices", count - spare, partial(_devices_among, instances)))
        yield needs


def _devices_among(instances: set[tuple[str, str]], held: Resources) -> int:
    return len(instances.intersection(held.devices))


def _port_needs(context: PlacementContext, row: int) -> Iterator[list[Need]]:
    node, ports = context.nodes[row], [port for port in context.ports if not port.ignore_collision]
    choices = [
        [a for a in addresses_for(node, port) if not is_reserved(node, a, port.static)]
        for port in ports
    ]
    low, high = node.dynamic_ports
    for addresses in islice(product(*choices), _MOST_WAYS):
        placed = list(zip(ports, addresses, strict=True))
        static = [(address.ip, port.static) for port, address in placed if port.static]
        if len(set(static)) < len(static):
            continue
        needs = [_port_need(context, row, ip, number, number, 0) for ip, number in static]
        for address in dict.fromkeys(a for port, a in placed if not port.static):
            wanted = sum(a.ip == address.ip and _in_range(p, low, high) for p, a in placed)
            spare = dynamic_pool(node, address) - wanted
            needs.append(_port_need(context, row, address.ip, low, high, spare))
        yield needs


def _in_range(port: Port, low: int, high: int) -> bool:
    return not port.static or low <= port.static <= high


def _port_need(
    context: PlacementContext, row: int, ip: str, low: int, high: int, spare: int
) -> Need:
    """Others may keep `spare` ports between `low` and `high` on that address."""

    def held_there(held: Resources) -> int:
        return sum(port.ip == ip and low <= port.value <= high for port in held.ports)

    in_use = sum(map(held_there, context.proposed.occupancy(row).resources()))
    return Need("ports", in_use - spare, held_there)
