"""The record of an eviction, and of why there was none."""

from typing import Literal, get_args

import numpy as np

from schedweb.domain.allocation import VICTIM_CLASSES, Allocation
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.preemption.victims import Removal, max_priority, protection
from schedweb.engine.record.entries import (
    AllocationSummary,
    CostPart,
    Eviction,
    EvictionCost,
    NoEviction,
)
from schedweb.engine.state import allocation_columns
from schedweb.engine.state.arrays import ALL, Mask
from schedweb.engine.state.occupancy import CPU, DISK, MEMORY, amounts

_MOST_SPARED = 20
_COMPARED: tuple[CostPart, ...] = get_args(CostPart)


def eviction(
    context: PlacementContext, row: int, choice: int, removal: Removal, second: Removal | None
) -> Eviction:
    """Call it while the victims are still on the node."""
    gone = {victim.id for victim in removal.victims}
    staying = [
        a for a in context.proposed.occupancy(row).allocations if a.live and a.id not in gone
    ]
    worst = _worst(removal)
    spared = [_spared(context, allocation, worst) for allocation in staying]
    # First those whom a reader would have expected to go.
    spared.sort(key=lambda t: (t.spared != "class", t.priority, t.job, t.group, t.index))
    record = Eviction(
        choice,
        removal.short,
        victims=[_summary(victim) for victim in removal.victims],
        spared=spared[:_MOST_SPARED],
        spared_count=len(spared),
        cost=_cost(removal),
        decided_by="system" if context.job.is_system else "only",
    )
    if second:
        record.runner_up_cost = _cost(second)
        pairs = zip(_COMPARED, _compared(removal), _compared(second), strict=True)
        record.decided_by = next((name for name, ours, theirs in pairs if ours != theirs), "name")
    return record


def no_eviction(context: PlacementContext, suitable: Mask) -> NoEviction:
    """Why a group that fell short evicted nobody. `suitable` nodes lack only room."""
    if context.job.key.is_reservation:
        return NoEviction("reservation")
    nodes, highest = int(suitable.sum()), max_priority(context)
    if not nodes:
        return NoEviction("incurable")
    if not context.may_evict:
        return NoEviction("off", nodes, max_priority=highest)

    # The columns have the snapshot's allocations, so nodes changed since are read one by one.
    changed = [row for row in context.proposed.occupancies if suitable[row]]
    unchanged = suitable.copy()
    unchanged[changed] = False
    columns = context.proposed.snapshot.allocation_columns.allocations
    there = unchanged[columns[allocation_columns.ROW]] & (
        columns[allocation_columns.LEVEL] != allocation_columns.LEAVING
    )
    others = [
        a.priority for row in changed for a in context.proposed.occupancy(row).allocations if a.live
    ]
    priorities = np.concatenate([columns[allocation_columns.PRIORITY, there], others])
    evictable = int((priorities <= highest).sum())

    capacity = context.nodes.capacity
    large_enough = (capacity[CPU] >= context.cpu_on(ALL)) & (capacity[MEMORY] >= context.memory)
    large_enough &= suitable & (capacity[DISK] >= context.group.disk)
    only_priority = len(priorities) > 0 and not evictable and large_enough.any()
    reason: Literal["gap", "not-enough"] = "gap" if only_priority else "not-enough"
    return NoEviction(reason, nodes, len(priorities), evictable, highest)


def _summary(allocation: Allocation) -> AllocationSummary:
    a = allocation
    return AllocationSummary(
        a.id, a.job, a.group, a.index, a.priority, a.victim_class, amounts(a.resources)
    )


def _spared(
    context: PlacementContext, allocation: Allocation, worst: Allocation
) -> AllocationSummary:
    summary = _summary(allocation)
    goes_later = _class_rank(allocation) > _class_rank(worst)
    summary.spared = protection(context, allocation) or ("class" if goes_later else "not-needed")
    return summary


def _class_rank(allocation: Allocation) -> int:
    return VICTIM_CLASSES.index(allocation.victim_class)


def _worst(removal: Removal) -> Allocation:
    return max(removal.victims, key=allocation_columns.level)


def _compared(removal: Removal) -> tuple[int, ...]:
    worst = _worst(removal)
    return _class_rank(worst), worst.priority, *removal.cost[1:]


def _cost(removal: Removal) -> EvictionCost:
    worst, held = _worst(removal), [victim.resources for victim in removal.victims]
    cpu, memory = sum(each.cpu for each in held), sum(each.memory for each in held)
    _, victims, room, _ = removal.cost
    return EvictionCost(worst.victim_class, worst.priority, victims, -room, cpu, memory)
