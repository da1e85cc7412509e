"""Which nodes take one more allocation of a group, updated as placements are made."""

import numpy as np

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules import RULES, judge, rule_of
from schedweb.engine.placement.rules.base import NodeRule, RoomRule
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import ALL, Mask, Rows
from schedweb.engine.state.node_table import UNLIMITED


def passing(checks: list[Check], *, shortages: bool = True) -> Mask:
    """The nodes that fail none of those checks; or none but shortages, if those do not count."""
    counted = [c.failed for c in checks if shortages or rule_of(c).stage != "shortage"]
    failed: Mask = np.logical_or.reduce(counted)
    return ~failed


def worth_waiting_for(checks: list[Check]) -> Mask:
    """The nodes that a system job is owed: those that lack only room, or something like a quota."""

    def is_lasting(check: Check) -> bool:
        rule = rule_of(check)
        return rule.stage != "shortage" and (rule.local or rule.keeps_apart)

    return passing(list(filter(is_lasting, checks)))


def feasible_nodes(context: PlacementContext, rows: Rows = ALL) -> Mask:
    """The nodes that pass the rules which do not depend on what runs where."""
    fixed = (rule for rule in RULES if isinstance(rule, NodeRule))
    return passing([check for rule in fixed for check in rule.judge(context, rows)])


def may_stay(context: PlacementContext) -> Mask:
    """The nodes where the group's running allocations can be updated in place."""
    kept = np.ones(len(context.nodes), np.bool_)
    for rule in RULES:
        kept &= rule.keeps(context)
    return kept


class Fit:
    """Counts down how many copies each node takes, so a placement seldom needs the rules again."""

    def __init__(self, context: PlacementContext) -> None:
        self._context = context
        size = len(context.nodes)
        self._at_most = np.zeros(size, np.int64)
        self._at_least = np.zeros(size, np.int64)
        # These cannot be counted down, so they judge every node before each placement.
        self._rejudged = [
            rule
            for rule in RULES
            if rule.depends_on_index(context) or (not rule.local and rule.applies_to(context))
        ]
        self._rejudged_names = {rule.name for rule in self._rejudged}

    def judge(self, rows: Rows = ALL) -> list[Check]:
        """Judge those nodes by every rule, and start their counts again."""
        checks = judge(self._context, rows)
        at_most = np.full(len(checks[0].failed), UNLIMITED)
        at_least = at_most.copy()
        for check in checks:
            if check.rule in self._rejudged_names:
                continue
            rule = rule_of(check)
            if not isinstance(rule, RoomRule):
                at_most[check.failed] = 0
            elif rule.exact:
                np.minimum(at_most, rule.copies(check, self._context, rows), out=at_most)
            else:
                at_most[check.failed] = 0
                np.minimum(at_least, rule.copies(check, self._context, rows), out=at_least)
        self._at_most[rows], self._at_least[rows] = at_most, at_least
        return checks

    def has_room(self, row: int) -> bool:
        return self._at_most.item(row) > 0

    def with_room(self) -> Mask:
        return self._at_most > 0

    def allowed(self) -> Mask | None:
        """The verdict of the rules that may judge every node anew for each placement, if any."""
        if not self._rejudged:
            return None
        checks = [check for rule in self._rejudged for check in rule.judge(self._context, ALL)]
        return passing(checks) if checks else None

    def spend(self, row: int) -> None:
        """Account for one more allocation on a node."""
        self._at_most[row] = at_most = self._at_most.item(row) - 1
        self._at_least[row] = at_least = self._at_least.item(row) - 1
        if at_least <= 0 < at_most:
            self.judge(slice(row, row + 1))
