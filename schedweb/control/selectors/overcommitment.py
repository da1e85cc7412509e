"""Nodes that run more than they offer, as a mirror's do when a machine comes back smaller."""

from typing import NamedTuple

import numpy as np

from schedweb.domain.node import Node
from schedweb.domain.units import Units
from schedweb.engine import CPU, DISK, MEMORY, Snapshot, amounts
from schedweb.explain.words import listing


class Overcommitted(NamedTuple):
    node: Node
    excess: str  # "4 GiB of its 1 GiB of memory"


def overcommitted_nodes(snapshot: Snapshot) -> list[Overcommitted]:
    """By name."""
    is_over = (snapshot.used > snapshot.nodes.capacity)[[CPU, MEMORY, DISK]].any(axis=0)
    nodes = (snapshot.nodes[row] for row in np.flatnonzero(is_over).tolist())
    found = (Overcommitted(node, excess_on(snapshot, node)) for node in nodes)
    return sorted((each for each in found if each.excess), key=lambda each: each.node.name)


def excess_on(snapshot: Snapshot, node: Node) -> str:
    """Empty if its work fits. What is only stopping does not count."""
    taken = amounts(*(a.resources for a in snapshot.occupancy(node.id).allocations if a.live))
    offered = node.offered
    return listing(
        [
            f"{Units.PAGE.write(taken[name], unit, beside=offered[name])} of its "
            f"{Units.PAGE.write(offered[name], unit, beside=taken[name])} of {name}"
            for name, unit in (("cpu", "MHz"), ("memory", "MB"), ("disk", "MB"))
            if taken[name] > offered[name]
        ]
    )
