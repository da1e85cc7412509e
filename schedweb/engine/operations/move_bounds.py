"""Bounds on what moving allocations can do for a group, from amounts alone."""

from collections import Counter
from collections.abc import Callable
from itertools import accumulate

import numpy as np

from schedweb.domain.allocation import Allocation
from schedweb.domain.operators import DISTINCT_PROPERTY
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.fit import feasible_nodes
from schedweb.engine.placement.preemption.victims import protection
from schedweb.engine.state.arrays import Ints, Mask
from schedweb.engine.state.occupancy import CORES, CPU, DEVICES, DISK, MEMORY, amounts


def _by_resource(table: Ints, context: PlacementContext) -> dict[str, Ints]:
    """The rows of a table by dimension that the group asks for, keyed like its demand."""
    rows = {"cpu": table[CPU], "memory": table[MEMORY], "disk": table[DISK], "cores": table[CORES]}
    rows["devices"] = table[DEVICES:].sum(axis=0)
    return {name: row for name, row in rows.items() if context.demand.get(name)}


def capacity_by_resource(context: PlacementContext) -> dict[str, Ints]:
    return _by_resource(context.nodes.capacity, context)


def free_by_resource(context: PlacementContext) -> dict[str, Ints]:
    return _by_resource(context.nodes.capacity - context.proposed.used, context)


def could_be_cleared(
    context: PlacementContext, among: Mask, may_move: Callable[[Allocation], bool]
) -> bool:
    """Whether one of those nodes would have room if all that may move or be evicted left it."""
    free, evicts = free_by_resource(context), context.may_evict

    def has_room(row: int) -> bool:
        freed = [
            amounts(a.resources)
            for a in context.proposed.occupancy(row).allocations
            if not a.live or may_move(a) or (evicts and not protection(context, a))
        ]
        return all(
            room.item(row) + sum(each.get(name, 0) for each in freed) >= context.demand[name]
            for name, room in free.items()
        )

    return any(map(has_room, np.flatnonzero(among).tolist()))


def fewest_moves(
    context: PlacementContext, wanted: int, may_move: Callable[[Allocation], bool], limit: int
) -> int:
    """A lower bound on the moves that admit `wanted` allocations, counted up to `limit` + 1.

    It is a knapsack over the nodes: the most allocations that each number of moves could admit.
    """
    constraints = context.job.constraints + context.group.constraints
    if any(constraint.operator == DISTINCT_PROPERTY for constraint in constraints):
        return 1  # one move can open many nodes
    free, each = free_by_resource(context), 1 if context.job.is_system else wanted
    gains: Counter[tuple[int, ...]] = Counter()
    for row in np.flatnonzero(feasible_nodes(context)).tolist():
        held = [
            amounts(a.resources) for a in context.proposed.occupancy(row).allocations if may_move(a)
        ]
        admits = [each] * len(held)
        for resource, room in free.items():
            freed = accumulate(sorted((h.get(resource, 0) for h in held), reverse=True))
            fit = ((room.item(row) + amount) // context.demand[resource] for amount in freed)
            admits = list(map(min, admits, fit))
        gains[tuple(admits[:limit])] += 1

    most = np.zeros(limit + 1, np.int64)
    for admitted, nodes in gains.items():
        for _ in range(min(nodes, wanted)):
            before = most.copy()
            for moves, gain in enumerate(admitted, 1):
                np.maximum(most[moves:], before[:-moves] + gain, out=most[moves:])
    return int(np.searchsorted(most, wanted))
