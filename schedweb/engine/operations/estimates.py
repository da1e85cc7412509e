"""Estimates from the node columns alone. They tell a search for a fix where to start."""

from bisect import bisect_left

import numpy as np

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.preemption.victims import max_priority
from schedweb.engine.placement.rules import judge, rule_of
from schedweb.engine.placement.rules.base import RoomRule
from schedweb.engine.placement.rules.capacity import Capacity
from schedweb.engine.record.entries import Check
from schedweb.engine.state.allocation_columns import AMOUNTS, PRIORITY, ROW
from schedweb.engine.state.arrays import ALL, Ints
from schedweb.engine.state.node_table import UNLIMITED
from schedweb.engine.state.occupancy import CPU, DISK, MEMORY


def copies_per_node(context: PlacementContext, ignoring: str = "") -> Ints:
    """How many allocations each node takes, by every rule but the one named."""
    return _copies(context, [check for check in judge(context) if check.rule != ignoring])


def _copies(context: PlacementContext, checks: list[Check]) -> Ints:
    most = np.full(len(context.nodes), UNLIMITED)
    for check in checks:
        rule = rule_of(check)
        if isinstance(rule, RoomRule) and rule.local:
            np.minimum(most, np.maximum(rule.copies(check, context, ALL), 0), out=most)
        else:
            most[check.failed] = 0
    return most


def excess_demand(context: PlacementContext, rule: str) -> int:
    """How much less of an amount each of a group's allocations must ask for. Alters `context`."""
    snapshot, key, name = context.proposed.snapshot, context.job.key, context.group.name
    context.proposed.lift(
        [r.name for r in snapshot.reservations.values() if key in (r.key, r.gang)]
    )
    group, beside_the_old = context.group, 0
    missing = group.count - int(context.own().sum())
    if group.update and missing >= group.update.max_parallel:  # a rollout starts those first
        beside_the_old = _excess(context, rule, missing)
    for allocation in snapshot.allocations_of(key).values():
        if allocation.group == name:
            context.proposed.release(allocation)
    return max(beside_the_old, _excess(context, rule, group.count))


def _excess(context: PlacementContext, rule: str, wanted: int) -> int:
    checks = judge(context)
    if context.may_evict:
        _count_victims_as_free(context, checks)
    own = next((check for check in checks if check.rule == rule), None)
    if own is None or own.amounts is None:
        return 0
    most = _copies(context, [check for check in checks if check.rule != rule])
    if context.job.is_system:
        most = np.minimum(most, 1)
        wanted = int(most.sum())
    free = np.maximum(own.amounts, 0)
    smaller = range(1, own.needed)
    largest = bisect_left(smaller, True, key=lambda n: np.minimum(most, free // n).sum() < wanted)
    return own.needed - largest


def _count_victims_as_free(context: PlacementContext, checks: list[Check]) -> None:
    columns = context.proposed.snapshot.allocation_columns.allocations
    victims = columns[:, columns[PRIORITY] <= max_priority(context)]
    for check in checks:
        rule = rule_of(check)
        if not isinstance(rule, Capacity) or check.amounts is None:
            continue
        if rule.dimension in (CPU, MEMORY, DISK):
            held = victims[AMOUNTS + rule.dimension]
            freed = np.bincount(victims[ROW], held, len(context.nodes))
            check.amounts = check.amounts + freed.astype(np.int64)
