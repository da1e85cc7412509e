"""The table of every node's verdicts. Only the rows that are asked for are put into words."""

from collections.abc import Sequence
from typing import Literal, get_args, overload

import numpy as np

from schedweb.domain.errors import Refused
from schedweb.domain.units import Units
from schedweb.engine import Floats, Ints, Labels, Mask, Stage, rule_of, shortfall
from schedweb.engine.record.entries import Check, GroupRecord, KeptOut, Record
from schedweb.explain.ranking import plain_score
from schedweb.explain.reading import (
    blocker_name,
    blockers_by_row,
    distance_from_fit,
    explained_checks,
    find_rows,
    first_failures,
    judged_nodes,
    node_id,
    node_name,
    placed_by_row,
)
from schedweb.explain.words import OutputValue, listing

Show = Literal["all", "fitting", "failing", "placed"]


class Verdict(OutputValue, frozen=True):
    """What one rule made of one node. For an amount, `actual` is what was free."""

    rule: str
    label: str
    passed: bool
    wanted: str | int
    actual: str | int | None
    unit: str
    shortfall: int | None
    message: str  # empty if it passed
    line: int | None
    held_by: str = ""  # for a shortage: the reservations without which the node would have room


class NodeVerdict(OutputValue, frozen=True):
    """The rank is from the group's first placement, the verdicts from its first failure if any.

    So a node can have both: it fitted at first, and was full by the time one did not fit.
    """

    node: str
    node_id: str
    rank: int | None
    score: float | None
    scores: dict[str, float]
    placed: int
    verdicts: list[Verdict]
    failures: list[Verdict]
    covered: bool = False  # it has this system group already, and so passes every rule
    reservations: list[str] = []  # without which it would have room


def with_holder(failure: str, held_by: str) -> str:
    return f"{failure}; room is held by {held_by}" if held_by else failure


def first_failure_notes(group: GroupRecord) -> dict[int, tuple[Stage, str]]:
    """By row, each failing node's first failure in a few words, and the stage of that rule."""
    notes: dict[int, tuple[Stage, str]] = {}
    for check in reversed(explained_checks(group)):
        rule = rule_of(check)
        note = rule.stage, rule.failing(check).after_count()
        notes |= dict.fromkeys(np.flatnonzero(check.failed).tolist(), note)
    for row, blockers in blockers_by_row(group).items():
        if row in notes:
            stage, failure = notes[row]
            notes[row] = stage, with_holder(failure, _names(blockers))
    return notes


def _names(blockers: list[KeptOut]) -> str:
    return listing([blocker_name(kept) for kept in blockers], limit=3)


def verdict_on(
    check: Check,
    row: int,
    units: Units = Units.JOB_FILE,
    *,
    excused: bool = False,
    held_by: str = "",
) -> Verdict:
    rule, failed = rule_of(check, units), bool(check.failed[row]) and not excused
    return Verdict(
        rule=check.rule,
        label=rule.passing(check).after_count(),
        passed=not failed,
        wanted=rule.wanted(check),
        actual=rule.actual(check, row),
        unit=rule.unit,
        shortfall=shortfall(check, row) if failed else None,
        message=with_holder(rule.message(check, row), held_by) if failed else "",
        line=check.line,
        held_by=held_by if failed else "",
    )


class NodeVerdicts(Sequence[NodeVerdict]):
    """Every node as one group saw it: by default the ranked ones, then the nearest misses.

    `step` is a funnel step's index, and keeps the nodes that dropped out there. `sort` is "rank",
    "node", "score", "failures" or "rule:" and a step's index; a leading "-" reverses it.
    """

    def __init__(
        self,
        record: Record,
        group: GroupRecord,
        *,
        search: str = "",
        step: int | None = None,
        show: str = "all",
        sort: str = "rank",
        units: Units = Units.JOB_FILE,
    ) -> None:
        self._record, self._group, self._units = record, group, units
        self._checks = explained_checks(group)
        self._judged = judged_nodes(record, group)
        self._placed = placed_by_row(group)
        self._blockers = blockers_by_row(group)
        self._size = len(self._judged)
        self._positions = np.full(self._size, self._size)  # in the ranking; the size if unranked
        if group.ranking is not None:
            self._positions[group.ranking.rows] = np.arange(len(group.ranking.rows))
        rows = np.flatnonzero(self._matching(search) & self._dropped_at(step) & self._shown(show))
        self._rows = self._sorted(rows, sort)

    def find(self, node: str) -> NodeVerdict | None:
        """The node with this id or name, whatever the filters."""
        return next(map(self._verdict, find_rows(self._record, node)), None)

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, at: int) -> NodeVerdict: ...
    @overload
    def __getitem__(self, at: slice) -> list[NodeVerdict]: ...
    def __getitem__(self, at: int | slice) -> NodeVerdict | list[NodeVerdict]:
        if isinstance(at, slice):
            return [self._verdict(row) for row in self._rows[at].tolist()]
        return self._verdict(int(self._rows[at]))

    def _verdict(self, row: int) -> NodeVerdict:
        ranking, at = self._group.ranking, int(self._positions[row])
        rank, score, scores = None, None, {}
        if ranking is not None and at < self._size:
            rank, score = at + 1, float(ranking.scores[at])
            parts = map(plain_score, ranking.parts[:, at].tolist())
            scores = dict(zip(self._group.terms, parts, strict=False))
        covered = not self._judged[row]
        blockers = [] if covered else self._blockers.get(row, [])
        held_by = _names(blockers)
        verdicts = [
            verdict_on(c, row, self._units, excused=covered, held_by=held_by) for c in self._checks
        ]
        return NodeVerdict(
            node=node_name(self._record, row),
            node_id=node_id(self._record, row),
            rank=rank,
            score=score,
            scores=scores,
            placed=self._placed[row],
            verdicts=verdicts,
            failures=[verdict for verdict in verdicts if not verdict.passed],
            covered=covered,
            reservations=[kept.reservation for kept in blockers],
        )

    def _matching(self, search: str) -> Mask:
        if not (text := search.strip().lower()):
            return np.ones(self._size, np.bool_)
        by_name = self._record.node_names.where(lambda name: text in (name or "").lower())
        return by_name | self._record.node_ids.where(lambda id: (id or "").startswith(text))

    def _dropped_at(self, step: int | None) -> Mask | bool:
        if step is None:
            return True
        if not 0 <= step < len(self._checks):
            raise Refused(f"The funnel has no step {step}.")
        return first_failures(self._checks[: step + 1], self._judged)[step]

    def _shown(self, show: str) -> Mask | bool:
        match show:
            case "all":
                return True
            case "fitting":
                return (self._positions < self._size) | ~self._judged
            case "failing":
                return self._failure_counts() > 0
            case "placed":
                return np.isin(np.arange(self._size), list(self._placed))
        raise Refused(f"Cannot show {show!r} nodes. Choose from: {', '.join(get_args(Show))}.")

    def _failure_counts(self) -> Ints:
        counts = np.zeros(self._size, np.int64)
        for check in self._checks:
            counts += check.failed & self._judged
        return counts

    def _sorted(self, rows: Ints, sort: str) -> Ints:
        """Rows are in the order of names, which a stable sort keeps among equals."""
        keys = self._keys(rows, sort.removeprefix("-"))
        sign = -1 if sort.startswith("-") else 1
        return rows[np.lexsort([sign * key for key in reversed(keys)])]

    def _keys(self, rows: Ints, sort: str) -> list[Ints | Floats]:
        """What to sort those rows by, the most significant first."""
        columns = {f"rule:{index}": check for index, check in enumerate(self._checks)}
        if sort in columns:
            return [_actual_values(columns[sort])[rows]]
        match sort:
            case "rank":
                return [
                    self._positions[rows],
                    -self._reach()[rows],
                    distance_from_fit(self._checks, rows),
                ]
            case "score":
                return [-self._positions[rows]]
            case "node":
                return [rows]
            case "failures":
                return [self._failure_counts()[rows]]
        raise Refused(f"Cannot sort by {sort!r}. Choose from: rank, node, score, failures, rule:N.")

    def _reach(self) -> Ints:
        """How far down the funnel each node came. Those that lack only room count as equal."""
        reach = np.where(self._judged, len(self._checks), len(self._checks) + 1)
        for index, dropped in enumerate(first_failures(self._checks, self._judged)):
            if rule_of(self._checks[index]).stage != "shortage":
                reach[dropped] = index
        return reach


def _actual_values(check: Check) -> Ints:
    if check.amounts is not None:
        return check.amounts.astype(np.int64)
    return check.failed.astype(np.int64) if check.labels is None else _alphabetical(check.labels)


def _alphabetical(labels: Labels) -> Ints:
    """Each node's place in the order of its label, with unset ones last."""
    values = labels.values
    order = sorted(range(len(values)), key=lambda code: (values[code] is None, values[code] or ""))
    return np.argsort(order)[labels.codes]
