"""Candidate fixes, and the search for the smallest values at which one works."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from schedweb.advice.budget import boundary
from schedweb.advice.fixes.edits import Alteration
from schedweb.advice.fixes.trials import Trial, TrialRunner
from schedweb.engine import Ints, Mask, queries
from schedweb.engine.record.entries import Check

_STEPS = 64  # in which several adjustments are raised together

CheckFilter = Callable[[Check], bool]


@dataclass(frozen=True)
class Adjustment:
    """A number that can range from `asked`, which alters nothing, to `limit`."""

    asked: int
    limit: int
    at: Callable[[int], Alteration]
    guess: int | None = None

    @classmethod
    def switch(cls, alteration: Alteration) -> "Adjustment":
        return cls(0, 1, lambda _: alteration)

    @property
    def likely(self) -> int:
        """The guess, if it is within reach, or else the limit."""
        low, high = sorted((self.asked, self.limit))
        fair = self.guess is not None and low <= self.guess <= high and self.guess != self.asked
        return self.guess if self.guess is not None and fair else self.limit

    def at_fraction(self, shares: int) -> int:
        reach = -(-abs(self.limit - self.asked) * shares // _STEPS)
        return self.asked + (reach if self.limit > self.asked else -reach)


@dataclass(frozen=True)
class CandidateFix:
    """Adjustments that together might make a job fit."""

    adjustments: Sequence[Adjustment]
    affects: CheckFilter  # whether it may change the verdicts of a check

    @classmethod
    def of(cls, alterations: Sequence[Alteration], affects: CheckFilter) -> "CandidateFix":
        return cls([Adjustment.switch(alteration) for alteration in alterations], affects)

    def could_help(self, trial: Trial) -> bool:
        """Whether every short group has a node that fails only checks which this affects."""
        return all(
            (obstacles(trial, checks, self.affects) == 0).any() for _, checks in trial.short()
        )


def obstacles(trial: Trial, checks: list[Check], affects: CheckFilter) -> Ints:
    """How many checks each node fails, but for those affected and those that eviction cures."""
    left = np.zeros(len(checks[0].failed), np.int64)
    for check in checks:
        if not affects(check) and not (trial.may_evict and queries.is_shortage(check)):
            left += check.failed
    return left


def nearest(trial: Trial, checks: list[Check], affects: CheckFilter, among: Mask) -> Mask:
    """Those of some nodes that have the fewest obstacles left."""
    left = obstacles(trial, checks, affects)
    found: Mask = among & (left == left[among].min(initial=len(checks)))
    return found


def rules(*names: str) -> CheckFilter:
    return lambda check: check.rule in names


def set_at(adjustments: Sequence[Adjustment], values: Sequence[int]) -> list[Alteration]:
    return [d.at(value) for d, value in zip(adjustments, values, strict=True) if value != d.asked]


def smallest_fix(runner: TrialRunner, adjustments: Sequence[Adjustment]) -> Trial | None:
    """A trial that fits, and would not with any one value a step nearer to what was asked."""

    def works(values: Sequence[int]) -> bool:
        trial = runner.attempt(set_at(adjustments, values))
        return trial is not None and trial.fits

    values = [adjustment.likely for adjustment in adjustments]
    near = works(values) and all(d.likely == d.guess or _is_switch(d) for d in adjustments)
    if not works(values):
        values = [adjustment.limit for adjustment in adjustments]
        if not works(values):
            return None
    if not near and sum(not _is_switch(adjustment) for adjustment in adjustments) > 1:
        # Bisect all together first, or one would stay at its limit to spare another.
        shares = boundary(lambda n: works([d.at_fraction(n) for d in adjustments]), _STEPS, 0)
        values, near = [adjustment.at_fraction(shares) for adjustment in adjustments], True

    while True:
        before = values.copy()
        for position, adjustment in enumerate(adjustments):
            values[position] = _least_value(works, values, position, adjustment, near=near)
        if values == before:
            return runner.attempt(set_at(adjustments, values))
        near = True


def _is_switch(adjustment: Adjustment) -> bool:
    return abs(adjustment.limit - adjustment.asked) == 1


def _least_value(
    works: Callable[[Sequence[int]], bool],
    values: list[int],
    at: int,
    adjustment: Adjustment,
    *,
    near: bool,
) -> int:
    """One adjustment's value, as near to what was asked as the other values allow."""

    def works_with(value: int) -> bool:
        return works([*values[:at], value, *values[at + 1 :]])

    if works_with(adjustment.asked):
        return adjustment.asked
    next_step = values[at] + (1 if adjustment.asked > values[at] else -1)
    return boundary(
        works_with, values[at], adjustment.asked, next_step if near else adjustment.guess
    )
