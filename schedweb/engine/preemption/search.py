"""Where to evict: the node whose victims cost least.

The allocation columns give every node a cost that it cannot beat. Victims are then chosen for real
only on nodes whose bound could still win, so the answer is that of trying them all.
"""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np

from schedweb.engine import tenants
from schedweb.engine.arrays import ALL, Ints, Mask
from schedweb.engine.preemption.victims import Cost, Removal, cheapest_removal, max_priority
from schedweb.engine.seeker import Seeker
from schedweb.engine.usage import CORES, DEVICES

_NEVER = np.iinfo(np.int64).max
_FREE_OF_CHARGE = (tenants.LEAVING, 0, 0)


class Option(NamedTuple):
    row: int
    removal: Removal


class Search:
    def __init__(self, seeker: Seeker, suitable: Mask) -> None:
        self._seeker = seeker
        self._turns = count(1)
        self._current: dict[int, int] = {}  # the turn at which each node was last changed
        bounds = _least_costs(seeker, suitable)
        # The columns know nothing of this decision's own changes.
        bounds[:, [row for row in seeker.ledger.sites if suitable[row]]] = np.c_[[*_FREE_OF_CHARGE]]
        rows = np.flatnonzero(bounds[0] != _NEVER)
        self._heap: list[tuple[Cost, int, int, Removal | None]] = [
            ((worst, victims, size), row, 0, None)
            for worst, victims, size, row in zip(
                *bounds[:, rows].tolist(), rows.tolist(), strict=True
            )
        ]
        heapq.heapify(self._heap)

    def reconsider(self, row: int) -> None:
        """Take in a node whose tenants have changed."""
        self._current[row] = turn = next(self._turns)
        heapq.heappush(self._heap, (_FREE_OF_CHARGE, row, turn, None))

    def best_two(self, allowed: Mask | None) -> list[Option]:
        """The cheapest node, which leaves the search, and the runner-up, which stays in."""
        found: list[tuple[Cost, int, int, Removal]] = []
        while self._heap and len(found) < 2:
            cost, row, turn, removal = heapq.heappop(self._heap)
            if turn != self._current.get(row, 0) or (allowed is not None and not allowed[row]):
                continue
            if removal:
                found.append((cost, row, turn, removal))
            elif removal := cheapest_removal(self._seeker, row):
                heapq.heappush(self._heap, (removal.cost, row, turn, removal))
        for runner_up in found[1:]:
            heapq.heappush(self._heap, runner_up)
        return [Option(row, removal) for _, row, _, removal in found]


def _least_costs(seeker: Seeker, suitable: Mask) -> Ints:
    """For each node, a `Cost` that its real one is no less than. Ports are left out of it."""
    size = len(suitable)
    columns = seeker.ledger.snapshot.tenants.allocations
    evictable = suitable[columns[tenants.ROW]] & (columns[tenants.PRIORITY] <= max_priority(seeker))
    columns = columns[:, evictable]
    rows, levels, amounts = columns[tenants.ROW], columns[tenants.LEVEL], columns[tenants.AMOUNTS :]
    sizes = amounts[0] * seeker.memory + amounts[1] * max(seeker.cpu, 1)

    short = _shortages(seeker)
    lacking = np.flatnonzero((short[:, suitable] > 0).any(axis=1))
    short, amounts = short[lacking], amounts[lacking]
    leaving = levels == tenants.LEAVING
    short -= _per_node(rows[leaving], amounts[:, leaving], size)

    bounds = np.full((3, size), _NEVER)
    worst = bounds[0]
    in_question = np.bincount(rows, minlength=size) > 0
    bounds[:, in_question & (short <= 0).all(axis=0)] = np.c_[[*_FREE_OF_CHARGE]]
    still_short = short.copy()
    for level in np.unique(levels[~leaving]):
        band = levels == level
        still_short -= _per_node(rows[band], amounts[:, band], size)
        worst[(worst == _NEVER) & in_question & (still_short <= 0).all(axis=0)] = level

    costly = (worst != _NEVER) & (worst != tenants.LEAVING)
    usable = costly[rows] & ~leaving & (levels <= worst[rows])
    rows, amounts, sizes = rows[usable], amounts[:, usable], sizes[usable]
    enough = (amounts >= short[:, rows]).all(axis=0)
    smallest_enough, smallest = np.full((2, size), _NEVER)
    np.minimum.at(smallest_enough, rows[enough], sizes[enough])
    np.minimum.at(smallest, rows, sizes)
    largest = np.ones_like(short)
    for dimension, held in zip(largest, amounts, strict=True):
        np.maximum.at(dimension, rows, held)
    several = (-(-short // largest)).max(axis=0, initial=2)[costly]
    one_will_do = smallest_enough[costly] != _NEVER
    bounds[1, costly] = np.where(one_will_do, 1, several)
    bounds[2, costly] = np.where(one_will_do, smallest_enough[costly], several * smallest[costly])
    return bounds


def _shortages(seeker: Seeker) -> Ints:
    """What each node is short of, in the order of `tenants.AMOUNTS`."""
    free = seeker.ledger.free(ALL, ALL)
    asked = (seeker.cpu_by_node, seeker.memory, seeker.group.disk, 1, seeker.cores)
    short = [amount - spare for amount, spare in zip(asked, free[: CORES + 1], strict=True)]
    return np.array([*short, seeker.demand.get("devices", 0) - free[DEVICES:].sum(axis=0)])


def _per_node(rows: Ints, amounts: Ints, size: int) -> Ints:
    sums = [np.bincount(rows, each, size) for each in amounts]
    return np.array(sums, np.int64).reshape(len(amounts), size)
