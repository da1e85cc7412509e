"""How the rules narrow the cluster down, each node counted once under its first failure."""

from typing import NamedTuple

import numpy as np

from schedweb.domain.units import Units
from schedweb.engine import HAS, Mask, rule_of, shortfall
from schedweb.engine.record.entries import Check, GroupRecord, Record
from schedweb.explain.reading import (
    distance_from_fit,
    explained_checks,
    first_failures,
    judged_nodes,
    node_id,
    node_name,
    tally,
)
from schedweb.explain.words import OutputValue

NAMED_NODES = 10
NAMED_VALUES = 4


class Step(OutputValue, frozen=True):
    index: int  # among the group's checks
    rule: str
    stage: str
    label: str  # completes `remaining`: "in datacenter east"
    remaining: int
    dropped: int
    passing: int  # of all the nodes, whatever the other rules say
    line: int | None
    note: str


class Reason(OutputValue, frozen=True):
    step: int | None  # None for nodes that no rule turned down
    rule: str
    count: int
    text: str
    nodes: list[str]  # the first few
    node_ids: list[str] = []  # of those

    @property
    def ids_and_names(self) -> list[tuple[str, str]]:
        return list(zip(self.node_ids, self.nodes, strict=False))


class Coverage(OutputValue, frozen=True):
    covered: int
    total: int
    missing: list[Reason]
    older: int  # of the nodes that it is missing from, those where an older version runs on


class Note(NamedTuple):
    """What the nodes that a step turned down had instead."""

    text: str = ""
    is_hint: bool = False  # it points at a fix, so a headline repeats it
    is_unknown_attribute: bool = False  # no node has it with any value, so it is likely a typo


def funnel(
    record: Record, group: GroupRecord, *, every: bool = False, units: Units = Units.JOB_FILE
) -> list[Step]:
    """The checks that turn a node down, in order; or with `every`, all of them.

    The nodes that have a system group already are never turned down, so they remain to the end.
    """
    checks, among = explained_checks(group), judged_nodes(record, group)
    remaining, steps = len(among), []
    for index, dropped in enumerate(first_failures(checks, among)):
        check, lost = checks[index], int(np.count_nonzero(dropped))
        remaining -= lost
        if lost or every:
            rule = rule_of(check, units)
            steps.append(
                Step(
                    index=index,
                    rule=check.rule,
                    stage=rule.stage,
                    label=rule.passing(check).after_count(remaining),
                    remaining=remaining,
                    dropped=lost,
                    passing=len(among) - int(np.count_nonzero(check.failed & among)),
                    line=check.line,
                    note=_note(record, checks[index:], dropped, remaining, units).text,
                )
            )
    return steps


def note_on(record: Record, group: GroupRecord, step: Step, units: Units) -> Note:
    checks = explained_checks(group)
    dropped = first_failures(checks[: step.index + 1], judged_nodes(record, group))[-1]
    return _note(record, checks[step.index :], dropped, step.remaining, units)


def step_title(group: GroupRecord, step: Step, units: Units) -> str:
    """The heading of a column that shows what each node has: `4 GiB free`, `in pool gpu`."""
    check = explained_checks(group)[step.index]
    phrase = rule_of(check, units).passing(check)
    return phrase.complement if phrase.verb == HAS else phrase.after_count()


def reasons(record: Record, group: GroupRecord, *, named: int = NAMED_NODES) -> list[Reason]:
    """Why nodes were turned down, the commonest reason first."""
    checks = explained_checks(group)
    found = [
        _reason(record, index, checks[index], dropped, named)
        for index, dropped in enumerate(first_failures(checks, judged_nodes(record, group)))
        if dropped.any()
    ]
    return sorted(found, key=lambda reason: -reason.count)


def coverage(record: Record, group: GroupRecord, *, named: int = NAMED_NODES) -> Coverage | None:
    """Where a system group runs, and why not elsewhere."""
    if group.covered is None:
        return None
    missing = reasons(record, group, named=named)
    suitable = ~group.covered
    for check in explained_checks(group):
        suitable &= ~check.failed
    if number := int(np.count_nonzero(suitable)):
        text = f"{number:,} suitable but without it for now"
        missing.append(Reason(None, "", number, text, *_first_nodes(record, suitable, named)))
    return Coverage(int(np.count_nonzero(group.covered)), len(group.covered), missing, group.kept)


def _reason(record: Record, index: int, check: Check, dropped: Mask, named: int) -> Reason:
    number = int(np.count_nonzero(dropped))
    phrase = rule_of(check).failing(check).after_count(number)
    if check.implied_by:  # the author never wrote it, and would not know it
        where = f" on line {check.line}" if check.line else ""
        phrase += f" (implied by {check.implied_by}{where})"
    names, ids = _first_nodes(record, dropped, named)
    return Reason(index, check.rule, number, f"{number:,} {phrase}", names, ids)


def _first_nodes(record: Record, among: Mask, limit: int) -> tuple[list[str], list[str]]:
    """Their names, and their ids."""
    rows = np.flatnonzero(among)[:limit].tolist()
    return [node_name(record, row) for row in rows], [node_id(record, row) for row in rows]


def _note(record: Record, checks: list[Check], dropped: Mask, remaining: int, units: Units) -> Note:
    """For `checks[0]`. The later checks decide which node came nearest."""
    check, rule = checks[0], rule_of(checks[0], units)
    if not dropped.any() or not rule.lists_others(remaining):
        return Note()
    if hint := rule.hint(check):
        return Note(hint, is_hint=True)
    if check.amounts is not None and check.needed and rule.stage == "shortage":
        rows = np.flatnonzero(dropped)
        row = int(rows[np.argmin(distance_from_fit(checks, rows))])
        short = rule.quantity(shortfall(check, row) or 0)
        return Note(f"nearest: {node_name(record, row)}, {short} short", is_hint=True)
    if check.labels is None:
        return Note()
    values = tally(check.labels, dropped)
    if [value for value, _ in values] == [None]:
        return _unset(check, ~check.labels.lacking())
    shown = [f"{_value(value)} ({number:,})" for value, number in values[:NAMED_VALUES]]
    if len(values) > NAMED_VALUES:
        shown.append(f"{len(values) - NAMED_VALUES:,} more")
    return Note(f"{rule.others}: {', '.join(shown)}")


def _unset(check: Check, known: Mask) -> Note:
    if not check.subject.startswith("${"):
        return Note()
    if known.any():
        return Note(f"others have no {check.subject}")
    return Note(f"no node has {check.subject}", is_hint=True, is_unknown_attribute=True)


def _value(value: str | None) -> str:
    return "not set" if value is None else value or '""'
