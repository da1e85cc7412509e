"""Which allocations would have to leave a node for another one to fit there."""

from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from itertools import islice
from operator import sub
from typing import NamedTuple

import numpy as np

from schedweb.domain.allocation import Allocation
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.preemption.needs import Need, ways_to_fit
from schedweb.engine.placement.preemption.victims import size
from schedweb.engine.state.arrays import Mask
from schedweb.engine.state.occupancy import CPU, MEMORY

_NODES = 100  # the nearest to fitting, of those that could be cleared at all
_PER_NODE = 6
_BRANCHES = 300  # looked at on one node, for one number of leavers

AllocationSummary = tuple[Allocation, list[int]]  # with what it frees of each need


class Clearing(NamedTuple):
    row: int
    leavers: tuple[Allocation, ...]


class _Way(NamedTuple):
    row: int
    short: list[int]
    allocation_columns: list[AllocationSummary]  # those that free the most first


class Clearings:
    def __init__(
        self,
        context: PlacementContext,
        among: Mask,
        may_leave: Callable[[Allocation], bool],
        wanted: int = 1,
    ) -> None:
        """`wanted` is how many allocations seek a node: clearings that admit more are better."""
        self._context, self._wanted = context, wanted
        by_node = (list(self._ways_on(row, may_leave)) for row in _nearest_first(context, among))
        self._ways = [way for ways in islice(filter(None, by_node), _NODES) for way in ways]

    def of(self, number: int) -> list[Clearing]:
        """Those with that many leavers, the best first."""
        found: list[Clearing] = []
        for way in self._ways:
            here = (Clearing(way.row, leavers) for leavers in _subsets(way, number))
            found += sorted(here, key=self._cost)[:_PER_NODE]
        return sorted(found, key=self._cost)

    def _ways_on(self, row: int, may_leave: Callable[[Allocation], bool]) -> Iterator[_Way]:
        free_to_go = list(filter(may_leave, self._context.proposed.occupancy(row).allocations))
        for needs in ways_to_fit(self._context, row) if free_to_go else ():
            allocation_columns, short = _tenants(free_to_go, needs), [need.short for need in needs]
            if needs and _can_cover(allocation_columns, short, len(allocation_columns)):
                yield _Way(row, short, allocation_columns)

    def _cost(self, clearing: Clearing) -> tuple[int, int, int]:
        context, (row, leavers) = self._context, clearing
        free = context.proposed.free(slice(None), slice(row, row + 1))[:, 0].tolist()
        admits = min(
            (free[CPU] + sum(a.resources.cpu for a in leavers)) // max(context.cpu, 1),
            (free[MEMORY] + sum(a.resources.memory for a in leavers)) // max(context.memory, 1),
            self._wanted,
        )
        restarts = sum(a.job_type == "batch" for a in leavers)
        return -admits, restarts, sum(size(context, a) for a in leavers)


def _nearest_first(context: PlacementContext, among: Mask) -> list[int]:
    rows = np.flatnonzero(among)
    lack = sum(
        np.maximum(wanted - context.proposed.free(dimension, rows), 0) / max(wanted, 1)
        for dimension, wanted in ((CPU, context.cpu), (MEMORY, context.memory))
    )
    nearest: list[int] = rows[np.argsort(lack, kind="stable")].tolist()
    return nearest


def _tenants(allocations: list[Allocation], needs: list[Need]) -> list[AllocationSummary]:
    def worth(tenant: AllocationSummary) -> tuple[float, object, str]:
        allocation, frees = tenant
        share = sum(min(freed / need.short, 1) for freed, need in zip(frees, needs, strict=True))
        return -share, allocation.job, allocation.group

    allocation_columns = ((a, [need.freed_by(a.resources) for need in needs]) for a in allocations)
    return sorted((tenant for tenant in allocation_columns if any(tenant[1])), key=worth)


def _can_cover(
    allocation_columns: Sequence[AllocationSummary], short: list[int], number: int
) -> bool:
    """Whether, for each need by itself, that many of them free enough."""
    return all(
        sum(nlargest(number, (frees[need] for _, frees in allocation_columns))) >= lack
        for need, lack in enumerate(short)
    )


def _subsets(way: _Way, number: int) -> Iterator[tuple[Allocation, ...]]:
    """Depth first. Of a group's like allocations, which ones go makes no difference."""
    allocation_columns = way.allocation_columns
    kinds = [(allocation.job, allocation.group, frees) for allocation, frees in allocation_columns]
    stack: list[tuple[int, tuple[Allocation, ...], list[int]]] = [(0, (), way.short)]
    for _ in range(_BRANCHES):
        if not stack:
            return
        start, chosen, short = stack.pop()
        if max(short) <= 0:
            if len(chosen) == number:
                yield chosen
        elif _can_cover(allocation_columns[start:], short, number - len(chosen)):
            stack += [
                (
                    at + 1,
                    (*chosen, allocation_columns[at][0]),
                    list(map(sub, short, allocation_columns[at][1])),
                )
                for at in reversed(range(start, len(allocation_columns)))
                if at == start or kinds[at] != kinds[at - 1]
            ]
