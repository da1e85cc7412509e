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
_BRANCHES = 300  # looked at on one node, for one size of set

Candidate = tuple[Allocation, list[int]]  # with what it frees of each need


class MoveSet(NamedTuple):
    """Allocations whose leaving makes room on one node."""

    row: int
    movers: tuple[Allocation, ...]


class _NodeShortfall(NamedTuple):
    """What one node lacks of each need, and the allocations that could free some of it."""

    row: int
    short: list[int]
    candidates: list[Candidate]  # those that free the most first


class MoveSetFinder:
    """Finds the sets of allocations to move, on the nodes that are nearest to fitting."""

    def __init__(
        self,
        context: PlacementContext,
        among: Mask,
        may_move: Callable[[Allocation], bool],
        wanted: int = 1,
    ) -> None:
        """`wanted` allocations need a node, so sets that admit more of them are better."""
        self._context, self._wanted = context, wanted
        by_node = (
            list(self._shortfalls_on(row, may_move)) for row in _nearest_first(context, among)
        )
        self._shortfalls = [
            shortfall
            for shortfalls in islice(filter(None, by_node), _NODES)
            for shortfall in shortfalls
        ]

    def of(self, number: int) -> list[MoveSet]:
        """The sets of that many allocations, the best first."""
        found: list[MoveSet] = []
        for shortfall in self._shortfalls:
            here = (MoveSet(shortfall.row, movers) for movers in _subsets(shortfall, number))
            found += sorted(here, key=self._cost)[:_PER_NODE]
        return sorted(found, key=self._cost)

    def _shortfalls_on(
        self, row: int, may_move: Callable[[Allocation], bool]
    ) -> Iterator[_NodeShortfall]:
        movable = list(filter(may_move, self._context.proposed.occupancy(row).allocations))
        for needs in ways_to_fit(self._context, row) if movable else ():
            candidates, short = _candidates(movable, needs), [need.short for need in needs]
            if needs and _can_cover(candidates, short, len(candidates)):
                yield _NodeShortfall(row, short, candidates)

    def _cost(self, move_set: MoveSet) -> tuple[int, int, int]:
        context, (row, movers) = self._context, move_set
        free = context.proposed.free(slice(None), slice(row, row + 1))[:, 0].tolist()
        admits = min(
            (free[CPU] + sum(a.resources.cpu for a in movers)) // max(context.cpu, 1),
            (free[MEMORY] + sum(a.resources.memory for a in movers)) // max(context.memory, 1),
            self._wanted,
        )
        restarts = sum(a.job_type == "batch" for a in movers)
        return -admits, restarts, sum(size(context, a) for a in movers)


def _nearest_first(context: PlacementContext, among: Mask) -> list[int]:
    rows = np.flatnonzero(among)
    lack = sum(
        np.maximum(wanted - context.proposed.free(dimension, rows), 0) / max(wanted, 1)
        for dimension, wanted in ((CPU, context.cpu), (MEMORY, context.memory))
    )
    nearest: list[int] = rows[np.argsort(lack, kind="stable")].tolist()
    return nearest


def _candidates(allocations: list[Allocation], needs: list[Need]) -> list[Candidate]:
    def worth(candidate: Candidate) -> tuple[float, object, str]:
        allocation, frees = candidate
        share = sum(min(freed / need.short, 1) for freed, need in zip(frees, needs, strict=True))
        return -share, allocation.job, allocation.group

    candidates = ((a, [need.freed_by(a.resources) for need in needs]) for a in allocations)
    return sorted((candidate for candidate in candidates if any(candidate[1])), key=worth)


def _can_cover(candidates: Sequence[Candidate], short: list[int], number: int) -> bool:
    """Whether, for each need by itself, that many of them free enough."""
    return all(
        sum(nlargest(number, (frees[need] for _, frees in candidates))) >= lack
        for need, lack in enumerate(short)
    )


def _subsets(shortfall: _NodeShortfall, number: int) -> Iterator[tuple[Allocation, ...]]:
    """Search depth first. Equal allocations of a group are interchangeable, so try only one."""
    candidates = shortfall.candidates
    kinds = [(allocation.job, allocation.group, frees) for allocation, frees in candidates]
    stack: list[tuple[int, tuple[Allocation, ...], list[int]]] = [(0, (), shortfall.short)]
    for _ in range(_BRANCHES):
        if not stack:
            return
        start, chosen, short = stack.pop()
        if max(short) <= 0:
            if len(chosen) == number:
                yield chosen
        elif _can_cover(candidates[start:], short, number - len(chosen)):
            stack += [
                (
                    at + 1,
                    (*chosen, candidates[at][0]),
                    list(map(sub, short, candidates[at][1])),
                )
                for at in reversed(range(start, len(candidates)))
                if at == start or kinds[at] != kinds[at - 1]
            ]
