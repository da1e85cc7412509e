"""A cluster's nodes as columns."""

import copy
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from operator import attrgetter
from typing import TypeVar, cast

import numpy as np

from schedweb.domain.node import Node
from schedweb.engine.state.arrays import Codes, Ints, Labels, Mask
from schedweb.engine.state.occupancy import DEVICES
from schedweb.engine.state.ports import dynamic_pool_size

T = TypeVar("T")

UNLIMITED = 1 << 30
_STATES = ("ready", "ineligible", "draining", "down", "initializing", "disconnected")
_MEMO_SIZE = 512  # an editor's live plans try a new constraint with every pause in typing


class NodeTable:
    """A cluster's nodes, immutable. Rows are in order of name, and a tie goes to the first."""

    def __init__(self) -> None:
        self._lay_out([])
        self.capacity = self.matrix([])

    def changed(self, nodes: Collection[Node], removed: Collection[str]) -> "NodeTable":
        """A table with those changes. It shares this one's columns if only states differ."""
        if removed or not all((old := self.get(n.id)) and old.is_same_machine(n) for n in nodes):
            return self._rebuilt(nodes, removed)
        table = copy.copy(self)
        table._nodes = self._nodes.copy()
        codes = self.states.codes.copy()
        for node in nodes:
            table._nodes[self.row[node.id]] = node
            codes[self.row[node.id]] = _STATES.index(node.state)
        table._set_states(codes)
        table.awaited = [n for n in self.awaited if table.get(n.id) is n]
        table.awaited += [node for node in nodes if node.lost_at and node not in table.awaited]
        return table

    def _rebuilt(self, nodes: Collection[Node], removed: Collection[str]) -> "NodeTable":
        gone = {*removed, *(node.id for node in nodes)}
        table = NodeTable()
        table._lay_out([*(node for node in self._nodes if node.id not in gone), *nodes])
        table.capacity = table.carried_over(self.capacity, self)
        measured = table.matrix([_capacity(node, table.width) for node in nodes])
        table.capacity[:, [table.row[node.id] for node in nodes]] = measured
        return table

    def _lay_out(self, nodes: list[Node]) -> None:
        self._nodes = sorted(nodes, key=attrgetter("name", "id"))
        self.row = {node.id: row for row, node in enumerate(self._nodes)}
        self.width = DEVICES + max((len(node.devices) for node in self._nodes), default=0)
        self.awaited = [node for node in self._nodes if node.lost_at]
        self._memo: dict[Hashable, object] = {}
        self._set_states(np.array([_STATES.index(node.state) for node in self._nodes], np.int32))

    def _set_states(self, codes: Codes) -> None:
        self.states = Labels(list(_STATES), codes)
        self.ready: Mask = codes == _STATES.index("ready")
        draining = np.flatnonzero(codes == _STATES.index("draining"))
        self.draining = [self._nodes[row] for row in draining]
        down = np.flatnonzero(codes == _STATES.index("down"))
        self.down_ids = {self._nodes[row].id for row in down.tolist()}

    def matrix(self, vectors: list[list[int]]) -> Ints:
        """Turn a vector for each of some nodes into an array indexed by dimension, then node."""
        return np.array(vectors, np.int64).reshape(-1, self.width).T.copy()

    def carried_over(self, matrix: Ints, earlier: "NodeTable") -> Ints:
        """A matrix over an earlier table's nodes as one over these. A new node has zeros."""
        rows = rows_in(self.row, earlier.row)
        width, kept = min(self.width, earlier.width), rows >= 0
        carried = np.zeros((self.width, len(self)), np.int64)
        carried[:width, rows[kept]] = matrix[:width, kept]
        return carried

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        """Cache a result that depends on the nodes' hardware and attributes, not their states."""
        found = self._memo.get(key)
        if found is None:
            if len(self._memo) >= _MEMO_SIZE:
                self._memo.clear()
            found = self._memo[key] = make()
        return cast(T, found)

    def labels(self, key: Hashable, read: Callable[[Node], str | None]) -> Labels:
        return self.remember(key, lambda: Labels.encode(map(read, self._nodes), shared=True))

    def numbers(self, key: Hashable, read: Callable[[Node], int]) -> Ints:
        return self.remember(key, lambda: np.fromiter(map(read, self._nodes), np.int64))

    def mask(self, key: Hashable, test: Callable[[Node], bool]) -> Mask:
        return self.remember(key, lambda: np.fromiter(map(test, self._nodes), np.bool_))

    def column(self, target: str) -> Labels:
        """Each node's value for a side of a constraint, such as `${meta.rack}`."""
        return self.labels(("column", target), lambda node: node.lookup(target))

    @property
    def pools(self) -> set[str]:
        return {pool for pool in self.column("${node.pool}").values if pool}

    @property
    def shared_names(self) -> set[str]:
        """Nomad lets nodes share a name, as a rebuilt machine does with its old self."""

        def find() -> set[str]:
            return {name for name, uses in Counter(n.name for n in self).items() if uses > 1}

        return self.remember("shared names", find)

    def label(self, node: Node) -> str:
        """What selects only this node: its name, or its id if the name is shared."""
        return node.id if node.name in self.shared_names else node.name

    def title(self, node: Node) -> str:
        """Its name, with the start of its id if the name is shared."""
        return f"{node.name} ({node.id[:8]})" if node.name in self.shared_names else node.name

    def get(self, node_id: str) -> Node | None:
        row = self.row.get(node_id)
        return None if row is None else self._nodes[row]

    def __getitem__(self, row: int) -> Node:
        return self._nodes[row]

    def __iter__(self) -> Iterator[Node]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)


def rows_in(row_of: Mapping[str, int], node_ids: Iterable[str]) -> Ints:
    """The row of each, or -1 for one that is not there."""
    return np.array([row_of.get(id, -1) for id in node_ids], np.int64)


def _capacity(node: Node, width: int) -> list[int]:
    vector = [
        max(node.cpu - node.reserved_cpu, 0),
        max(node.memory - node.reserved_memory, 0),
        max(node.disk - node.reserved_disk, 0),
        node.max_allocs or UNLIMITED,
        len(node.cores),
        dynamic_pool_size(node),
        *(len(group.ids) for group in node.devices),
    ]
    return vector + [0] * (width - len(vector))
