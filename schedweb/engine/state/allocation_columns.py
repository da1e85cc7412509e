"""The allocations that take room, as columns, for questions about all nodes at once."""

from collections.abc import Collection, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from schedweb.domain.allocation import VICTIM_CLASSES, Allocation, Resources
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.node_table import rows_in
from schedweb.engine.state.occupancy_map import OccupancyMap

# The rows of `AllocationColumns.allocations`.
# From AMOUNTS on: cpu, memory, disk, 1, cores and devices.
ROW, PRIORITY, LEVEL, AMOUNTS = range(4)
LEAVING = -1  # the level of an allocation that is already stopping
_CLASS_LEVELS = {name: rank << 16 for rank, name in enumerate(VICTIM_CLASSES)}


def level(allocation: Allocation) -> int:
    """Its rank for eviction, lowest first: by class, then by priority."""
    if allocation.desired != "run":
        return LEAVING
    return _CLASS_LEVELS[allocation.victim_class] + allocation.priority


class AllocationColumns(NamedTuple):
    """Two matrices: a column for each allocation that takes room, and one for each port in use."""

    allocations: Ints = np.zeros((AMOUNTS + 6, 0), np.int64)
    ports: Ints = np.zeros((2, 0), np.int64)  # the node's row and the number, for holds too

    def refreshed(
        self, node_ids: Collection[str], occupancies: OccupancyMap, row_of: Mapping[str, int]
    ) -> "AllocationColumns":
        """These columns with the entries of some nodes read again."""
        rows = {row_of[id]: occupancies[id] for id in node_ids if id in row_of}
        allocations = [
            _entry(row, a) for row, occupancy in rows.items() for a in occupancy.allocations
        ]
        ports = [
            (row, port.value)
            for row, occupancy in rows.items()
            for resources in occupancy.resources()
            for port in resources.ports
        ]
        stale = np.zeros(len(row_of), np.bool_)
        stale[list(rows)] = True

        def merged(old: Ints, new: list[tuple[int, ...]] | list[tuple[int, int]]) -> Ints:
            fresh = np.fromiter(chain.from_iterable(new), np.int64).reshape(-1, len(old)).T
            return np.concatenate([old.compress(~stale[old[ROW]], axis=1), fresh], axis=1)

        return AllocationColumns(merged(self.allocations, allocations), merged(self.ports, ports))

    def moved(self, new_rows: Ints) -> "AllocationColumns":
        """These columns for another table of nodes, in which a row of -1 is gone."""

        def follow(old: Ints) -> Ints:
            rows = new_rows[old[ROW]]
            return np.vstack([rows, old[ROW + 1 :]])[:, rows >= 0]

        return AllocationColumns(follow(self.allocations), follow(self.ports))

    def holding_port(self, number: int) -> Ints:
        """The rows of the nodes where that port is in use."""
        rows, numbers = self.ports
        found: Ints = rows[numbers == number]
        return found


class LatestColumns:
    """The columns last made for any of the snapshots that descend from one.

    Such snapshots differ in few nodes, so each refreshes only those, whichever was asked last.
    """

    def __init__(self) -> None:
        # Replaced whole, since threads share it.
        self._latest: tuple[AllocationColumns, OccupancyMap, Mapping[str, int]] = (
            AllocationColumns(),
            OccupancyMap(),
            {},
        )

    def of(self, occupancies: OccupancyMap, row_of: Mapping[str, int]) -> AllocationColumns:
        allocation_columns, earlier_occupancies, earlier_rows = self._latest
        stale = set(occupancies.differences(earlier_occupancies))
        if row_of is not earlier_rows:
            allocation_columns = allocation_columns.moved(rows_in(row_of, earlier_rows))
            stale |= row_of.keys() - earlier_rows.keys()
        if stale:
            allocation_columns = allocation_columns.refreshed(stale, occupancies, row_of)
        self._latest = allocation_columns, occupancies, row_of
        return allocation_columns


def amounts_of(held: Resources) -> tuple[int, ...]:
    cores = devices = 0
    for task in held.tasks:
        cores += len(task.cores)
        for device in task.devices:
            devices += len(device.ids)
    return held.cpu, held.memory, held.disk, 1, cores, devices


def _entry(row: int, allocation: Allocation) -> tuple[int, ...]:
    return row, allocation.priority, level(allocation), *amounts_of(allocation.resources)
