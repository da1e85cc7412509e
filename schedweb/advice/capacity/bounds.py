"""A number of nodes that no packing can beat."""

from collections import Counter
from collections.abc import Sequence
from math import ceil

from schedweb.domain.allocation import Resources
from schedweb.domain.node import Node
from schedweb.engine.usage import amounts


def room_on(node: Node, resident: Sequence[Resources]) -> Counter[str]:
    """Keyed like `amounts`, less what cannot be added up."""
    room = Counter(
        cpu=node.cpu - node.reserved_cpu,
        memory=node.memory - node.reserved_memory,
        disk=node.disk - node.reserved_disk,
        cores=len(node.cores),
        devices=sum(len(group.ids) for group in node.devices),
    )
    for resources in resident:
        room -= Counter(amounts(resources))
    return room


def nodes_needed(room: Counter[str], items: Sequence[Resources]) -> int:
    """Each resource gives two bounds: its total, and how many of the large items share a node."""
    bounds, sizes = [0], [amounts(item) for item in items]
    for name, available in room.items():
        by_size = Counter(size for each in sizes if (size := each.get(name)))
        if available <= 0 or not by_size:
            continue
        bounds.append(ceil(sum(size * number for size, number in by_size.items()) / available))
        as_large = 0
        for size, number in sorted(by_size.items(), reverse=True):
            as_large += number
            bounds.append(ceil(as_large / max(available // size, 1)))
    return max(bounds)
