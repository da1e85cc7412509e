"""How the rules narrow the cluster down, each node counted once under its first failure."""

import numpy as np

from schedweb.engine.placement.rules import rule_of
from schedweb.engine.placement.rules.base import shortfall
from schedweb.engine.record.entries import Check, GroupRecord, Record
from schedweb.engine.state.arrays import Mask
from schedweb.explain.reading import (
    first_failures,
    in_question,
    lacking,
    node_id,
    node_name,
    tally,
    telling_checks,
)
from schedweb.explain.words import OutputValue, amount

NAMED_NODES = 10
NAMED_VALUES = 4

# For the rules whose labels are states, such as "down" or "missing", and not things to have.
_OTHERS = {"ready": "others are"} | dict.fromkeys(("driver", "volume", "ports"), "on others it is")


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


def funnel(record: Record, group: GroupRecord, *, every: bool = False) -> list[Step]:
    """The checks that turn a node down, in order; or with `every`, all of them.

    The nodes that have a system group already are never turned down, so they remain to the end.
    """
    checks, among = telling_checks(group), in_question(record, group)
    remaining, steps = len(among), []
    for index, dropped in enumerate(first_failures(checks, among)):
        check, lost = checks[index], int(np.count_nonzero(dropped))
        remaining -= lost
        if lost or every:
            rule = rule_of(check)
            steps.append(
                Step(
                    index=index,
                    rule=check.rule,
                    stage=rule.stage,
                    label=rule.passing(check),
                    remaining=remaining,
                    dropped=lost,
                    passing=len(among) - int(np.count_nonzero(check.failed & among)),
                    line=check.line,
                    note=_note(record, checks[index:], dropped, remaining) if lost else "",
                )
            )
    return steps


def reasons(record: Record, group: GroupRecord, *, named: int = NAMED_NODES) -> list[Reason]:
    """Why nodes were turned down, the commonest reason first."""
    checks = telling_checks(group)
    found = [
        _reason(record, index, checks[index], dropped, named)
        for index, dropped in enumerate(first_failures(checks, in_question(record, group)))
        if dropped.any()
    ]
    return sorted(found, key=lambda reason: -reason.count)


def coverage(record: Record, group: GroupRecord, *, named: int = NAMED_NODES) -> Coverage | None:
    """Where a system group runs, and why not elsewhere."""
    if group.covered is None:
        return None
    missing = reasons(record, group, named=named)
    suitable = ~group.covered
    for check in telling_checks(group):
        suitable &= ~check.failed
    if number := int(np.count_nonzero(suitable)):
        text = f"{number:,} suitable but without it for now"
        missing.append(Reason(None, "", number, text, *_first_nodes(record, suitable, named)))
    return Coverage(int(np.count_nonzero(group.covered)), len(group.covered), missing, group.kept)


def _reason(record: Record, index: int, check: Check, dropped: Mask, named: int) -> Reason:
    number, phrase = int(np.count_nonzero(dropped)), rule_of(check).failing(check)
    if number == 1 and phrase.startswith("fail "):  # the one phrase that starts with a verb
        phrase = phrase.replace("fail", "fails", 1)
    if check.implied_by:  # the author never wrote it, and would not know it
        where = f" on line {check.line}" if check.line else ""
        phrase += f" (implied by {check.implied_by}{where})"
    names, ids = _first_nodes(record, dropped, named)
    return Reason(index, check.rule, number, f"{number:,} {phrase}", names, ids)


def _first_nodes(record: Record, among: Mask, limit: int) -> tuple[list[str], list[str]]:
    """Their names, and their ids."""
    rows = np.flatnonzero(among)[:limit].tolist()
    return [node_name(record, row) for row in rows], [node_id(record, row) for row in rows]


def _note(record: Record, checks: list[Check], dropped: Mask, remaining: int) -> str:
    """What the nodes that `checks[0]` turned down had instead."""
    check = checks[0]
    if check.amounts is not None and check.needed and rule_of(check).stage == "shortage":
        rows = np.flatnonzero(dropped)
        row = int(rows[np.argmin(lacking(checks, rows))])
        short = amount(check.rule, shortfall(check, row) or 0)
        return f"nearest: {node_name(record, row)}, {short} short"
    if check.labels is None or (remaining and check.rule in ("pool", "datacenter")):
        return ""
    if check.rule == "constraint" and "${" not in check.subject + check.wanted:
        return f'"{check.subject}" is plain text; an attribute is written like ${{meta.rack}}'
    values = tally(check.labels, dropped)
    if [value for value, _ in values] == [None]:
        return _unset(check, ~check.labels.lacking())
    shown = [f"{_value(value)} ({number:,})" for value, number in values[:NAMED_VALUES]]
    if len(values) > NAMED_VALUES:
        shown.append(f"{len(values) - NAMED_VALUES:,} more")
    return f"{_OTHERS.get(check.rule, 'others have')}: {', '.join(shown)}"


def _unset(check: Check, known: Mask) -> str:
    if not check.subject.startswith("${"):
        return ""
    return f"others have no {check.subject}" if known.any() else f"no node has {check.subject}"


def _value(value: str | None) -> str:
    return "not set" if value is None else value or '""'
