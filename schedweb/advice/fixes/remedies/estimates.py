"""Guesses from the columns alone. They only say where to start: a right one saves many trials."""

import numpy as np

from schedweb.advice.budget import boundary
from schedweb.advice.fixes.trials import Trial
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.preemption.victims import max_priority
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.placement.rules import judge, rule_of
from schedweb.engine.placement.rules.base import RoomRule
from schedweb.engine.record.entries import Check
from schedweb.engine.state.allocation_columns import AMOUNTS, PRIORITY, ROW
from schedweb.engine.state.arrays import ALL, Ints
from schedweb.engine.state.node_table import UNLIMITED
from schedweb.engine.state.occupancy import CPU, DISK, MEMORY
from schedweb.engine.state.snapshot import Snapshot

_PLAIN_AMOUNTS = {"cpu": CPU, "memory": MEMORY, "disk": DISK}


def context_in(snapshot: Snapshot, trial: Trial, name: str) -> PlacementContext:
    """For a group of the job as it was tried."""
    group = next(group for group in trial.job.groups if group.name == name)
    return PlacementContext(ProposedUsage(snapshot, trial.job), group)


def room(context: PlacementContext, checks: list[Check]) -> Ints:
    """How many allocations each node takes, by those checks."""
    most = np.full(len(context.nodes), UNLIMITED)
    for check in checks:
        rule = rule_of(check)
        if isinstance(rule, RoomRule) and rule.local:
            np.minimum(most, np.maximum(rule.copies(check, context, ALL), 0), out=most)
        else:
            most[check.failed] = 0
    return most


def excess(trial: Trial, name: str, rule: str) -> int:
    """How much less of an amount each of a group's allocations must ask for."""
    snapshot, key = trial.fork.snapshot, trial.job.key
    context = context_in(snapshot, trial, name)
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
    most = room(context, [check for check in checks if check.rule != rule])
    if context.job.is_system:
        most = np.minimum(most, 1)
        wanted = int(most.sum())
    free = np.maximum(own.amounts, 0)
    largest = boundary(lambda n: np.minimum(most, free // n).sum() >= wanted, 0, own.needed)
    return own.needed - largest


def _count_victims_as_free(context: PlacementContext, checks: list[Check]) -> None:
    allocation_columns = context.proposed.snapshot.allocation_columns.allocations
    victims = allocation_columns[:, allocation_columns[PRIORITY] <= max_priority(context)]
    for check in checks:
        if check.rule in _PLAIN_AMOUNTS and check.amounts is not None:
            held = victims[AMOUNTS + _PLAIN_AMOUNTS[check.rule]]
            freed = np.bincount(victims[ROW], held, len(context.nodes))
            check.amounts = check.amounts + freed.astype(np.int64)
