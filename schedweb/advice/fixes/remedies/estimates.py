"""Guesses from the columns alone. They only say where to start: a right one saves many trials."""

import numpy as np

from schedweb.advice.budget import boundary
from schedweb.advice.fixes.trials import Trial
from schedweb.engine.arrays import ALL, Ints
from schedweb.engine.ledger import Ledger
from schedweb.engine.nodes import UNLIMITED
from schedweb.engine.record import Check
from schedweb.engine.rules import judge, rule_of
from schedweb.engine.rules.base import RoomRule
from schedweb.engine.seeker import Seeker
from schedweb.engine.snapshot import Snapshot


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


def excess(trial: Trial, name: str, rule: str) -> int | None:
    """How much less of an amount each of a group's allocations must ask for."""
    snapshot, key = trial.fork.snapshot, trial.job.key
    seeker = seeker_in(snapshot, trial, name)
    for allocation in snapshot.allocations_of(key).values():
        if allocation.group == name:
            seeker.ledger.release(allocation)
    seeker.ledger.lift([r.name for r in snapshot.reservations.values() if key in (r.key, r.gang)])

    checks = judge(seeker)
    own = next((check for check in checks if check.rule == rule), None)
    if own is None or own.amounts is None:
        return None
    most = room(seeker, [check for check in checks if check.rule != rule])
    free, wanted = np.maximum(own.amounts, 0), seeker.group.count
    if trial.job.is_system:
        most = np.minimum(most, 1)
        wanted = int(most.sum())
    largest = boundary(lambda n: np.minimum(most, free // n).sum() >= wanted, 0, own.needed)
    return own.needed - largest
