"""What moves cannot do: place work that lacks more than contiguous room, or beat a count."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate

import numpy as np

from schedweb.advice.backlog import lacking, loosening, waiting_context
from schedweb.advice.moves.steps import MAX_MOVES, pinned
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.operators import DISTINCT_PROPERTY
from schedweb.engine.evaluation import gangs
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.fit import feasible_nodes, passing
from schedweb.engine.placement.preemption.victims import protection
from schedweb.engine.placement.rules import judge
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.occupancy import CORES, CPU, DEVICES, DISK, MEMORY, amounts
from schedweb.engine.state.snapshot import Snapshot
from schedweb.explain.words import group_name, rounded


def obstacle(snapshot: Snapshot, key: JobKey) -> str:
    """Why no moves can place any more of it, as a clause. "" if enough is free in total."""
    job = snapshot.jobs.get(key)
    if job and key in snapshot.waiting and gangs.is_gathering(job):
        unheld = snapshot.apply(gangs.released(snapshot, key, "used"))
        return next(filter(None, (_obstacle(*each) for each in _contexts(unheld, key))), "")
    found = [_obstacle(context, 1) for context, _ in _contexts(snapshot, key)]
    return "" if "" in found else next(iter(found), "nothing of it waits for room")


def moves_needed(snapshot: Snapshot, key: JobKey, may_move: Callable[[Allocation], bool]) -> int:
    """No list of fewer moves places all that a job lacks, if nobody is evicted.

    It supposes that whatever leaves a node finds a home, and that the largest leave first.
    """
    loose = loosening(snapshot)
    firm = (
        each for each in _contexts(snapshot, key) if not (feasible_nodes(each[0]) & loose).any()
    )
    return max((_needed(*each, may_move) for each in firm), default=1)


def _contexts(snapshot: Snapshot, key: JobKey) -> Iterator[tuple[PlacementContext, int]]:
    for group, wanted in lacking(snapshot, key).items():
        if context := waiting_context(snapshot, key, group):
            yield context, wanted


def _by_resource(table: Ints, context: PlacementContext) -> dict[str, Ints]:
    """The rows of a table by dimension that the seeker asks for, keyed like its demand."""
    rows = {"cpu": table[CPU], "memory": table[MEMORY], "disk": table[DISK], "cores": table[CORES]}
    rows["devices"] = table[DEVICES:].sum(axis=0)
    return {name: row for name, row in rows.items() if context.demand.get(name)}


def _free(context: PlacementContext) -> dict[str, Ints]:
    return _by_resource(context.nodes.capacity - context.proposed.used, context)


def _obstacle(context: PlacementContext, together: int) -> str:
    name, suits = group_name(context.job.key, context.group.name), feasible_nodes(context)
    if not suits.any():
        return f"no node suits {name}"
    if len(context.job.groups) == 1 and not passing(judge(context), shortages=False).any():
        return f"its distinct rules close every node that suits {name}"
    for resource, capacity in _by_resource(context.nodes.capacity, context).items():
        suits = suits & (capacity >= context.demand[resource])
    if not suits.any():
        return f"no node that suits {name} is large enough, even when empty"
    free, rows = _free(context), np.flatnonzero(suits).tolist()
    if not any(_could_be_cleared(context, free, row) for row in rows):
        return f"what fills the nodes that suit {name} is reserved, or may not move"
    for resource, room in free.items():
        total = int(room[context.nodes.ready].clip(0).sum())
        wanted = context.demand[resource] * together
        if total < wanted and not context.may_evict:
            wants, has = rounded(resource, wanted), rounded(resource, total)
            return f"the cluster is short of {resource}: {name} wants {wants}, and {has} is free"
    return ""


def _could_be_cleared(context: PlacementContext, free: dict[str, Ints], row: int) -> bool:
    snapshot, evicts = context.proposed.snapshot, context.may_evict
    freed = [
        amounts(a.resources)
        for a in context.proposed.occupancy(row).allocations
        if not a.live or not pinned(snapshot, a) or (evicts and not protection(context, a))
    ]
    return all(
        room.item(row) + sum(each.get(resource, 0) for each in freed) >= context.demand[resource]
        for resource, room in free.items()
    )


def _needed(context: PlacementContext, wanted: int, may_move: Callable[[Allocation], bool]) -> int:
    """A knapsack over the nodes: the most allocations that each number of moves could admit."""
    constraints = context.job.constraints + context.group.constraints
    if any(constraint.operator == DISTINCT_PROPERTY for constraint in constraints):
        return 1  # one move can open many nodes
    free, each = _free(context), 1 if context.job.is_system else wanted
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
        gains[tuple(admits[:MAX_MOVES])] += 1

    most = np.zeros(MAX_MOVES + 1, np.int64)
    for admitted, nodes in gains.items():
        for _ in range(min(nodes, wanted)):
            before = most.copy()
            for moves, gain in enumerate(admitted, 1):
                np.maximum(most[moves:], before[:-moves] + gain, out=most[moves:])
    return int(np.searchsorted(most, wanted))
