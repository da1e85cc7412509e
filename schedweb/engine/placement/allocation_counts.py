"""Where one job's allocations are."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from schedweb.domain.allocation import ENDED
from schedweb.domain.job import JobKey
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.snapshot import Snapshot


class Which(NamedTuple):
    """Some of a job's allocations. None stands for any."""

    group: str | None
    live: bool  # only those; otherwise also those that are still stopping
    fingerprint: str | None = None


class AllocationCounts:
    """How many are on each node. A column is made when it is first asked for, and then kept true.

    So an evaluation of a job with many groups pays only for those that it places.
    """

    def __init__(self, snapshot: Snapshot, key: JobKey) -> None:
        self._size, row_of = len(snapshot.nodes), snapshot.nodes.row.get
        self._columns: dict[Which, Ints] = {}
        self._rows: dict[Which, list[int]] = defaultdict(list)
        self._rows_left: dict[Which, list[int]] = defaultdict(list)
        self.has_failures = False

        rows: dict[tuple[str, str, str], list[int]] = defaultdict(list)
        for allocation in snapshot.allocations_of(key).values():
            if allocation.status in ENDED:
                self.has_failures |= allocation.status == "failed"
            elif (row := row_of(allocation.node_id)) is not None:
                rows[allocation.group, allocation.fingerprint, allocation.desired].append(row)
        for (group, fingerprint, desired), listed in rows.items():
            for which in _including(group, fingerprint, live=desired == "run"):
                self._rows[which] += listed

    def column(self, which: Which) -> Ints:
        if (column := self._columns.get(which)) is None:
            column = self._columns[which] = np.zeros(self._size, np.int64)
            np.add.at(column, self._rows.pop(which, []), 1)
            np.subtract.at(column, self._rows_left.pop(which, []), 1)
        return column

    def count(
        self, group: str, row: int, fingerprint: str = "", *, live: bool = True, step: int = 1
    ) -> None:
        """`step` is 1 for an allocation that comes, and -1 for one that goes."""
        for which in _including(group, fingerprint, live=live):
            if (column := self._columns.get(which)) is not None:
                column[row] += step
            else:
                (self._rows if step > 0 else self._rows_left)[which].append(row)


@lru_cache(maxsize=256)
def _including(group: str, fingerprint: str, *, live: bool) -> tuple[Which, ...]:
    present = Which(None, live=False), Which(group, live=False)
    alive = Which(None, live=True), Which(group, live=True), Which(group, True, fingerprint)
    return present + alive if live else present
