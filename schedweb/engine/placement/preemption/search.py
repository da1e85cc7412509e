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
    NO_VICTIMS,
    Cost,
    Removal,
    cheapest_removal,
)
from schedweb.engine.placement.rules import rule_of
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Mask


class Option(NamedTuple):
    row: int
    removal: Removal


class Search:
    """The nodes where a group could evict, cheapest first, kept across its placements."""

    def __init__(self, context: PlacementContext, checks: list[Check], wanted: int) -> None:
        """`wanted` is how many of the group's allocations still lack a node."""
        self._context = context
        self._revisions = count(1)
        self._current: dict[int, int] = {}  # the revision at each node's last change
        self._one_per_node = any(port.static for port in context.ports) or any(
            rule_of(check).keeps_apart for check in checks
        )
        suitable = passing(checks, shortages=False)
        needs_specific = np.zeros_like(suitable)
        for check in checks:
            if not rule_of(check).exact:
                needs_specific |= check.failed
        bounds = least_costs(context, suitable, needs_specific, 1 if self._one_per_node else wanted)
        # The columns know nothing of this decision's own changes.
        bounds[:, [row for row in context.proposed.occupancies if suitable[row]]] = np.c_[
            [*NO_VICTIMS]
        ]
        rows = np.flatnonzero(bounds[0] != NEVER)
        costs = zip(*bounds[:, rows].tolist(), strict=True)
        self._heap: list[tuple[Cost, int, int, Removal | None]] = [
            (cost, row, 0, None) for cost, row in zip(costs, rows.tolist(), strict=True)
        ]
        heapq.heapify(self._heap)

    def reconsider(self, row: int) -> None:
        """Price a node again, since its allocations have changed."""
        self._current[row] = revision = next(self._revisions)
        heapq.heappush(self._heap, (NO_VICTIMS, row, revision, None))

    def best_two(self, allowed: Mask | None, wanted: int) -> list[Option]:
        """The cheapest node, which leaves the search, and the runner-up, which stays in."""
        wanted = 1 if self._one_per_node else wanted
        found: list[tuple[Cost, int, int, Removal]] = []
        while self._heap and len(found) < 2:
            cost, row, revision, removal = heapq.heappop(self._heap)
            worst, victims, room, size = cost
            if revision != self._current.get(row, 0) or (allowed is not None and not allowed[row]):
                continue
            if -room > wanted:  # it was priced when more were wanted, and now costs more
                heapq.heappush(
                    self._heap, ((worst, victims, -wanted, size), row, revision, removal)
                )
            elif removal:
                found.append((cost, row, revision, removal))
            elif removal := cheapest_removal(self._context, row, wanted):
                heapq.heappush(self._heap, (removal.cost, row, revision, removal))
        for runner_up in found[1:]:
            heapq.heappush(self._heap, runner_up)
        return [Option(row, removal._replace(cost=cost)) for cost, row, _, removal in found]
