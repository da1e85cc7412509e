"""Guesses from the columns alone. They only say where to start: a right one saves many trials."""

import numpy as np

from schedweb.advice.budget import boundary
from schedweb.advice.fixes.trials import Trial
from schedweb.engine.arrays import ALL, Ints
from schedweb.engine.ledger import Ledger
from schedweb.engine.nodes import UNLIMITED
from schedweb.engine.preemption.victims import max_priority
from schedweb.engine.record import Check
from schedweb.engine.rules import judge, rule_of
from schedweb.engine.rules.base import RoomRule
from schedweb.engine.seeker import Seeker
from schedweb.engine.snapshot import Snapshot
from schedweb.engine.tenants import AMOUNTS, PRIORITY, ROW
from schedweb.engine.usage import CPU, DISK, MEMORY

_PLAIN_AMOUNTS = {"cpu": CPU, "memory": MEMORY, "disk": DISK}


def seeker_in(snapshot: Snapshot, trial: Trial, name: str) -> Seeker:
    """For a group of the job as it was tried."""
    group = next(group for group in trial.job.groups if group.name == name)
    return Seeker(Ledger(snapshot, trial.job), group)


def room(seeker: Seeker, checks: list[Check]) -> Ints:
    """How many allocations each node takes, by those checks."""
    most = np.full(len(seeker.nodes), UNLIMITED)
    for check in checks:
        rule = rule_of(check)
        if isinstance(rule, RoomRule) and rule.local:
            np.minimum(most, np.maximum(rule.copies(check, seeker, ALL), 0), out=most)
        else:
            most[check.failed] = 0
    return most


def excess(trial: Trial, name: str, rule: str) -> int:
    """How much less of an amount each of a group's allocations must ask for."""
    snapshot, key = trial.fork.snapshot, trial.job.key
    seeker = seeker_in(snapshot, trial, name)
    seeker.ledger.lift([r.name for r in snapshot.reservations.values() if key in (r.key, r.gang)])
    group, beside_the_old = seeker.group, 0
    missing = group.count - int(seeker.own().sum())
    if group.update and missing >= group.update.max_parallel:  # a rollout starts those first
        beside_the_old = _excess(seeker, rule, missing)
    for allocation in snapshot.allocations_of(key).values():
        if allocation.group == name:
            seeker.ledger.release(allocation)
    return max(beside_the_old, _excess(seeker, rule, group.count))


def _excess(seeker: Seeker, rule: str, wanted: int) -> int:
    checks = judge(seeker)
    if seeker.may_evict:
        _count_victims_as_free(seeker, checks)
    own = next((check for check in checks if check.rule == rule), None)
    if own is None or own.amounts is None:
        return 0
    most = room(seeker, [check for check in checks if check.rule != rule])
    if seeker.job.is_system:
        most = np.minimum(most, 1)
        wanted = int(most.sum())
    free = np.maximum(own.amounts, 0)
    largest = boundary(lambda n: np.minimum(most, free // n).sum() >= wanted, 0, own.needed)
    return own.needed - largest


def _count_victims_as_free(seeker: Seeker, checks: list[Check]) -> None:
    tenants = seeker.ledger.snapshot.tenants.allocations
    victims = tenants[:, tenants[PRIORITY] <= max_priority(seeker)]
    for check in checks:
        if check.rule in _PLAIN_AMOUNTS and check.amounts is not None:
            held = victims[AMOUNTS + _PLAIN_AMOUNTS[check.rule]]
            freed = np.bincount(victims[ROW], held, len(seeker.nodes))
            check.amounts = check.amounts + freed.astype(np.int64)
