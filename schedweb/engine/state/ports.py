"""Handing out the ports of one node. A port is exclusive on one address."""

from collections.abc import Sequence, Set
from itertools import chain

from schedweb.domain.allocation import AssignedPort
from schedweb.domain.job import Port
from schedweb.domain.node import Address, Node


def addresses_for(node: Node, port: Port) -> list[Address]:
    network = node.lookup(port.host_network)
    return [address for address in node.addresses if address.network == network]


def is_reserved(node: Node, address: Address, number: int) -> bool:
    ranges = node.reserved_ports + address.reserved_ports
    return bool(ranges) and any(low <= number <= high for low, high in ranges)


def dynamic_pool(node: Node, address: Address) -> int:
    """How many dynamic ports an address has, less those that the node reserves."""
    first, last = node.dynamic_ports
    size, counted_to = last - first + 1, first - 1
    for low, high in sorted(node.reserved_ports + address.reserved_ports):
        size -= max(min(high, last) - max(low - 1, counted_to), 0)
        counted_to = max(counted_to, high)
    return max(size, 0)


def dynamic_pool_size(node: Node) -> int:
    """The smallest pool among the node's addresses."""
    return min([dynamic_pool(node, address) for address in node.addresses], default=0)


def assign_ports(
    node: Node, ports: Sequence[Port], taken: Set[tuple[str, int]], offset: int = 0
) -> list[AssignedPort]:
    """Assign the ports that are free. `ports` lists the static ones first.

    The search for dynamic ones starts at `offset` into the node's range, so that a port
    which was just freed is seldom handed out again at once.
    """
    assigned: list[AssignedPort] = []
    own: set[tuple[str, int]] = set()
    first, last = node.dynamic_ports
    start = first + offset % max(last - first + 1, 1)
    for port in ports:
        for address in addresses_for(node, port):
            ip = address.ip
            numbers = chain(range(start, last + 1), range(first, start))
            for number in (port.static,) if port.static else numbers:
                in_use = (ip, number) in taken or (ip, number) in own
                if port.ignore_collision or not (in_use or is_reserved(node, address, number)):
                    break
            else:
                continue
            own.add((ip, number))
            static = bool(port.static)
            assigned.append(AssignedPort(port.label, ip, number, port.to, address.network, static))
            break
    return assigned
