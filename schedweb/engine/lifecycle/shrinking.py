"""What no longer fits on a node that offers less than it did."""

from collections.abc import Iterable

from schedweb.domain.allocation import VICTIM_CLASSES, Allocation, Resources
from schedweb.domain.node import Node

NO_LONGER_FITS = "alloc no longer fits on its node"


def misfits(before: Node, after: Node, allocations: Iterable[Allocation]) -> list[Allocation]:
    """The live allocations that must leave. Those that would be evicted last have first claim."""
    offered = _offered(before)
    # A node that Nomad left overcommitted keeps its work through a change to something else.
    free = {name: amount for name, amount in _offered(after).items() if amount < offered[name]}
    leaving = []
    for allocation in sorted((a for a in allocations if a.live), key=_claim):
        resources = allocation.resources
        taken = {name: 1 if name == "allocations" else getattr(resources, name) for name in free}
        is_withdrawn = _present(before, resources) - _present(after, resources)
        if is_withdrawn or any(taken[name] > free[name] for name in free):
            leaving.append(allocation)
        else:
            free = {name: free[name] - taken[name] for name in free}
    return leaving


def _claim(allocation: Allocation) -> tuple[int, int, float, int, str]:
    lateness = VICTIM_CLASSES.index(allocation.victim_class)
    return -allocation.priority, -lateness, allocation.created_at, allocation.index, allocation.id


def _offered(node: Node) -> dict[str, float]:
    return {**node.offered, "allocations": node.max_allocs or float("inf")}


def _present(node: Node, resources: Resources) -> set[object]:
    """Those of the cores, devices and ports in `resources` that the node has for jobs."""
    devices = {(group.name, id) for group in node.devices for id in group.ids + group.unhealthy_ids}
    ports = {
        port
        for port in resources.ports
        for address in node.addresses
        if address.ip == port.ip
        and not any(
            low <= port.value <= high for low, high in node.reserved_ports + address.reserved_ports
        )
    }
    cores = set(node.cores).intersection(resources.cores)
    return {*cores, *devices.intersection(resources.devices), *ports}
