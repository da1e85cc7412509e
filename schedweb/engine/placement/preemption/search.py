"""Where to evict: the node whose victims cost least.

The allocation columns give every node a cost that it cannot beat. Victims are then chosen for real
only on nodes whose bound could still win, so the answer is that of trying them all.
"""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.fit import passing
from schedweb.engine.placement.preemption.bounds import NEVER, least_costs
from schedweb.engine.placement.preemption.victims import (
    FREE_OF_CHARGE,
    Cost,
    Removal,
    cheapest_removal,
)
from schedweb.engine.placement.rules.devices import FreeDevices
from schedweb.engine.placement.rules.distinct_hosts import DistinctHosts
from schedweb.engine.placement.rules.distinct_property import DistinctProperty
from schedweb.engine.placement.rules.ports import Ports
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Mask


class Option(NamedTuple):
    row: int
    removal: Removal


class Search:
    def __init__(self, context: PlacementContext, checks: list[Check], wanted: int) -> None:
        """`wanted` is how many of the group's allocations still lack a node."""
        self._context = context
        self._turns = count(1)
        self._current: dict[int, int] = {}  # the turn at which each node was last changed
        self._one_a_node = any(port.static for port in context.ports) or any(
            check.rule in (DistinctHosts.name, DistinctProperty.name) for check in checks
        )
        suitable = passing(checks, shortages=False)
        particular = np.zeros_like(suitable)
        for check in checks:
            if check.rule in (Ports.name, FreeDevices.name):
                particular |= check.failed
        bounds = least_costs(context, suitable, particular, 1 if self._one_a_node else wanted)
        # The columns know nothing of this decision's own changes.
        bounds[:, [row for row in context.proposed.occupancies if suitable[row]]] = np.c_[
            [*FREE_OF_CHARGE]
        ]
        rows = np.flatnonzero(bounds[0] != NEVER)
        costs = zip(*bounds[:, rows].tolist(), strict=True)
        self._heap: list[tuple[Cost, int, int, Removal | None]] = [
            (cost, row, 0, None) for cost, row in zip(costs, rows.tolist(), strict=True)
        ]
        heapq.heapify(self._heap)

    def reconsider(self, row: int) -> None:
        """Take in a node whose tenants have changed."""
        self._current[row] = turn = next(self._turns)
        heapq.heappush(self._heap, (FREE_OF_CHARGE, row, turn, None))

    def best_two(self, allowed: Mask | None, wanted: int) -> list[Option]:
        """The cheapest node, which leaves the search, and the runner-up, which stays in."""
        wanted = 1 if self._one_a_node else wanted
        found: list[tuple[Cost, int, int, Removal]] = []
        while self._heap and len(found) < 2:
            cost, row, turn, removal = heapq.heappop(self._heap)
            worst, victims, room, size = cost
            if turn != self._current.get(row, 0) or (allowed is not None and not allowed[row]):
                continue
            if -room > wanted:  # it was priced when more were wanted, and has only become dearer
                heapq.heappush(self._heap, ((worst, victims, -wanted, size), row, turn, removal))
            elif removal:
                found.append((cost, row, turn, removal))
            elif removal := cheapest_removal(self._context, row, wanted):
                heapq.heappush(self._heap, (removal.cost, row, turn, removal))
        for runner_up in found[1:]:
            heapq.heappush(self._heap, runner_up)
        return [Option(row, removal._replace(cost=cost)) for cost, row, _, removal in found]
