"""Where one job's allocations are."""

from collections import defaultdict

import numpy as np

from schedweb.domain.allocation import ENDED
from schedweb.domain.job import JobKey
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.snapshot import Snapshot


class AllocationCounts:
    """How many are on each node, by group. `present` includes those that are still stopping."""

    def __init__(self, snapshot: Snapshot, key: JobKey) -> None:
        size, row_of = len(snapshot.nodes), snapshot.nodes.row.get
        self.present: dict[str, Ints] = defaultdict(lambda: np.zeros(size, np.int64))
        self.live: dict[str, Ints] = defaultdict(lambda: np.zeros(size, np.int64))
        self.by_fingerprint: dict[tuple[str, str], Ints] = defaultdict(  # of the live
            lambda: np.zeros(size, np.int64)
        )
        self.has_failures = False

        rows: dict[tuple[str, str, str], list[int]] = defaultdict(list)
        for allocation in snapshot.allocations_of(key).values():
            if allocation.status in ENDED:
                self.has_failures |= allocation.status == "failed"
            elif (row := row_of(allocation.node_id)) is not None:
                rows[allocation.group, allocation.fingerprint, allocation.desired].append(row)
        for (group, fingerprint, desired), listed in rows.items():
            some = np.array(listed)
            np.add.at(self.present[group], some, 1)
            if desired == "run":
                np.add.at(self.live[group], some, 1)
                np.add.at(self.by_fingerprint[group, fingerprint], some, 1)

    def count(
        self, group: str, row: int, fingerprint: str = "", *, live: bool = True, step: int = 1
    ) -> None:
        self.present[group][row] += step
        if live:
            self.live[group][row] += step
            self.by_fingerprint[group, fingerprint][row] += step
