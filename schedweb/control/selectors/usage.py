"""How much room a cluster, a part of it or one node has, read from the snapshot's columns."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from schedweb.control.selectors.lazy_list import LazyList
from schedweb.domain.allocation import Resources
from schedweb.domain.job import ALL_POOLS
from schedweb.domain.node import NODE_TARGETS, Node
from schedweb.engine import (
    ALLOCATIONS,
    CPU,
    DEVICES,
    DISK,
    MEMORY,
    Floats,
    Ints,
    Labels,
    Mask,
    NodeTable,
    Snapshot,
    amounts,
)

RESOURCES = ("cpu", "memory", "disk", "devices")
GROUPINGS = ("datacenter", "pool", "class")


class ResourceUsage(NamedTuple):
    """How much of one resource there is, and what takes it."""

    resource: str
    total: int
    allocated: int
    reserved: int
    free: int  # on nodes that take work

    @property
    def used(self) -> int:
        return self.allocated + self.reserved

    @property
    def unavailable(self) -> int:
        return max(self.total - self.used - self.free, 0)


@dataclass(frozen=True, slots=True)
class NodeUsage:
    node: Node
    resources: dict[str, ResourceUsage]
    allocations: int


@dataclass(frozen=True, slots=True)
class NodeGroup:
    """The nodes that share a value, such as one datacenter's."""

    value: str | None
    rows: Ints
    resources: dict[str, ResourceUsage]


class ClusterUsage:
    """Capacity and use. Arrays have a row for each of `RESOURCES` and a column for each node."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.nodes, held = snapshot.nodes, snapshot.held
        self.total, self.used = _by_resource(self.nodes.capacity), _by_resource(snapshot.used)
        self.reserved = _by_resource(held)
        self.free = np.maximum(self.total - self.used, 0) * self.nodes.ready
        self.allocations: Ints = snapshot.used[ALLOCATIONS] - held[ALLOCATIONS]

    def resources(self, rows: Ints | slice = slice(None)) -> dict[str, ResourceUsage]:
        arrays = (self.total, self.used, self.reserved, self.free)
        sums = zip(
            RESOURCES, *(array[:, rows].sum(axis=1).tolist() for array in arrays), strict=True
        )
        return {
            name: ResourceUsage(name, total, used - reserved, reserved, free)
            for name, total, used, reserved, free in sums
        }

    def fullness(self, resource: str) -> Floats:
        at = RESOURCES.index(resource)
        shares: Floats = self.used[at] / np.maximum(self.total[at], 1)
        return shares

    def of_each_node(self, resource: str) -> Iterator[tuple[float, int, int, str]]:
        """The share in use, what is free, the total, and the state if the node takes no work."""
        at, ready = RESOURCES.index(resource), self.nodes.ready.tolist()
        states = ("" if is_ready else self.nodes[row].state for row, is_ready in enumerate(ready))
        free, total = self.free[at].tolist(), self.total[at].tolist()
        return zip(self.fullness(resource).tolist(), free, total, states, strict=True)

    def of_node(self, row: int) -> NodeUsage:
        return NodeUsage(
            self.nodes[row], self.resources(slice(row, row + 1)), int(self.allocations[row])
        )

    def resources_of(self, node_id: str) -> dict[str, ResourceUsage]:
        """All zero for a node that the snapshot does not have."""
        row = self.nodes.row.get(node_id)
        return self.resources(slice(0) if row is None else slice(row, row + 1))

    def find(self, search: str, sort: str, having: Mapping[str, str]) -> Sequence[NodeUsage]:
        """Nodes that match the search and have these values, such as `{"pool": "gpu"}`."""
        found = nodes_matching(self.nodes, search)
        for key, wanted in having.items():
            found &= _having(self.nodes, key, wanted)
        rows, keys = np.flatnonzero(found), self._sort_keys(sort.removeprefix("-"))
        order = np.argsort(-keys[rows] if sort.startswith("-") else keys[rows], kind="stable")
        return LazyList(rows[order].tolist(), lambda some: list(map(self.of_node, some)))

    def most_free(self, resource: str, limit: int) -> list[NodeUsage]:
        free = self.free[RESOURCES.index(resource)]
        rows = np.argsort(-free, kind="stable")[:limit].tolist()
        return [self.of_node(row) for row in rows if free[row]]

    def parts(self, key: str, limit: int | None = None) -> list[NodeGroup]:
        """The cluster split by a key, in the order of its values."""
        labels = node_column(self.nodes, key)
        ranks = _ranks(labels, _natural_order)
        rows = np.argsort(ranks, kind="stable")
        pieces = np.split(rows, np.flatnonzero(np.diff(ranks[rows])) + 1) if len(rows) else []
        return [NodeGroup(labels[own[0]], own, self.resources(own)) for own in pieces[:limit]]

    def _sort_keys(self, sort: str) -> Ints | Floats:
        if sort in RESOURCES:
            return self.fullness(sort)
        return self.allocations if sort == "allocations" else _ranks(node_column(self.nodes, sort))


def holds_on(snapshot: Snapshot, node_id: str) -> list[tuple[str, dict[str, int]]]:
    """The reservation and the amounts of each hold on a node."""
    holds = snapshot.occupancy(node_id).holds
    return [(held.reservation, amounts(held.hold.resources)) for held in holds]


def other_resources(resources: Resources) -> dict[str, int]:
    """What an allocation holds besides cpu and memory."""
    return amounts(resources) | {"cpu": 0, "memory": 0}


def node_column(nodes: NodeTable, key: str) -> Labels:
    """Every node's "name", "state", one of `GROUPINGS`, "meta.KEY" or "attr.KEY"."""
    if key == "state":
        return nodes.states
    own = (target for target in NODE_TARGETS if target.endswith(f".{key}"))
    return nodes.column(f"${{{next(own, key)}}}")


def node_values(nodes: NodeTable, key: str) -> dict[str, int]:
    """How many nodes have each value."""
    labels = node_column(nodes, key)
    counts = np.bincount(labels.codes, minlength=len(labels.values)).tolist()
    return dict(sorted((v, n) for v, n in zip(labels.values, counts, strict=True) if v and n))


def pool_rows(nodes: NodeTable, pool: str) -> Ints:
    return np.flatnonzero(node_column(nodes, "pool").where(lambda own: pool in (own, ALL_POOLS)))


def encoded_ids(nodes: NodeTable, name: str, encode: Callable[[str], str]) -> list[str]:
    """Every node's id, encoded. It is cached under `name` until the nodes change."""
    return nodes.remember(("encoded ids", name), lambda: [encode(node.id) for node in nodes])


def meta_keys(nodes: NodeTable) -> list[str]:
    def collect() -> list[str]:
        return sorted(f"meta.{key}" for key in set().union(*(node.meta for node in nodes)))

    return nodes.remember("meta keys", collect)


def nodes_matching(nodes: NodeTable, search: str) -> Mask:
    """By part of the name or the start of the id, or by a value: `meta.rack=r1`."""
    key, equals, wanted = search.partition("=")
    if not search:
        return np.ones(len(nodes), np.bool_)
    text = search.lower()
    found = node_column(nodes, "name").where(lambda name: text in (name or "").lower())
    found |= node_column(nodes, "id").where(lambda id: (id or "").startswith(search))
    return found | _having(nodes, key.strip(), wanted.strip()) if equals else found


def _having(nodes: NodeTable, key: str, wanted: str) -> Mask:
    return node_column(nodes, key).where(lambda value: (value or "") == wanted)


def _by_resource(by_dimension: Ints) -> Ints:
    return np.vstack([by_dimension[[CPU, MEMORY, DISK]], by_dimension[DEVICES:].sum(axis=0)])


def _natural_order(text: str) -> str:
    """So that r2 comes before r10."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(12), text)


def _ranks(labels: Labels, key: Callable[[str], str] = str) -> Ints:
    """Each node's place in the order of the values, with unset ones last."""
    values = labels.values
    order = sorted(range(len(values)), key=lambda code: (not values[code], key(values[code] or "")))
    return np.argsort(order)[labels.codes]
