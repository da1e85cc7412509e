"""Why one node was, or was not, chosen for a group."""

from typing import Literal

from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.units import Units
from schedweb.engine import rule_of
from schedweb.engine.record.entries import GroupRecord, Record
from schedweb.explain.ranking import Candidate, candidate_at, candidates, lead, load_tiebreak
from schedweb.explain.reading import explained_checks, find_rows, node_id
from schedweb.explain.verdicts import NodeVerdict, NodeVerdicts, with_holder
from schedweb.explain.words import OutputValue, count, group_name, listing, sentence, sentences

NAMED_FAILURES = 3

Outcome = Literal["chosen", "outranked", "unfit", "unjudged"]


class WhyNot(OutputValue, frozen=True):
    verdict: NodeVerdict
    outcome: Outcome
    candidate: Candidate | None  # this node, if it was ranked
    best: Candidate | None
    text: str


def why_not(record: Record, group: GroupRecord, node: str, units: Units = Units.JOB_FILE) -> WhyNot:
    """Answer for the node with this id or name."""
    rows, verdict = find_rows(record, node), NodeVerdicts(record, group, units=units).find(node)
    if verdict is None:
        raise NotFound(f"The cluster had no node {node!r} when this was decided.")
    if len(rows) > 1:
        ids = listing([node_id(record, row) for row in rows], limit=5, joint="or")
        raise Refused(f'{len(rows):,} nodes are named "{node}". Give the id of one: {ids}.')
    best = next(iter(candidates(record, group, 1)), None)
    own = candidate_at(record, group, verdict.rank - 1, verdict.placed) if verdict.rank else None
    outcome, text = _answer(record, group, rows[0], verdict, units)
    if outcome == "outranked" and own and best and group.ranking is not None:
        outcome, text = _ranked(record, own, best, len(group.ranking.rows))
    return WhyNot(verdict, outcome, own, best, sentences(text, _which_index(group)))


def _which_index(group: GroupRecord) -> str:
    index = group.checked_index if group.failure is None else group.failed_index
    if index is None:
        return ""
    return f"The verdicts are for {group.name}[{index}]; each index has volumes of its own."


def _answer(
    record: Record, group: GroupRecord, row: int, verdict: NodeVerdict, units: Units
) -> tuple[Outcome, str]:
    node, name = verdict.node, group_name(record.job, group.name)
    failures = _failures(group, row, verdict, units)
    if group.covered is not None and group.covered[row]:
        if record.job_type == "sysbatch" and not verdict.placed:
            return "chosen", f"{node} has started {name}, which runs only once on a node."
        return "chosen", f"{node} has {name}."
    if verdict.placed:
        return "chosen", sentences(
            f"{node} was chosen for {count(verdict.placed, 'allocation')} of {name}.",
            _by_eviction(group, row),
            f"It takes no more{failures}" if failures and group.failure is not None else "",
        )
    if failures and verdict.rank:
        at_first = f"{node} fitted at first, ranking {verdict.rank:,}"
        return "unfit", f"{at_first}, but not once others of {name} had a place{failures}"
    if failures:
        return "unfit", f"{node} cannot take {name}{failures}"
    if not verdict.verdicts:
        return "unjudged", f"{name} needed no node in this evaluation, so none was judged."
    if group.covered is not None:
        return "unjudged", f"{node} suits {name}, but does not have it for now."
    return "outranked", f"{node} passes every rule."


def _failures(group: GroupRecord, row: int, verdict: NodeVerdict, units: Units) -> str:
    """The end of a sentence: the one failure after a colon, or several as their own sentences."""
    clauses = [
        with_holder(rule_of(check, units).clause(check, row), each.held_by)
        for check, each in zip(explained_checks(group), verdict.verdicts, strict=True)
        if not each.passed
    ]
    if len(clauses) <= 1:
        return "".join(f": {clause}." for clause in clauses)
    more = len(clauses) - NAMED_FAILURES
    rest = f"It fails {count(more, 'more rule')}." if more > 0 else ""
    return sentences(".", *map(sentence, clauses[:NAMED_FAILURES]), rest)


def _by_eviction(group: GroupRecord, row: int) -> str:
    victims = sum(len(e.victims) for e in group.evictions if group.choices[e.choice].row == row)
    return f"That took {count(victims, 'eviction')}." if victims else ""


def _ranked(record: Record, own: Candidate, best: Candidate, fitting: int) -> tuple[Outcome, str]:
    if own.rank == 1:
        among = f"the best of {fitting:,} that fit" if fitting > 1 else "the only one that fits"
        return "chosen", f"{own.node} is first in line: {among}, scoring {own.score:z.2f}."
    place = f"{own.node} fits, and ranks {own.rank:,} of {fitting:,}."
    if own.score < best.score:
        return "outranked", f"{place} {best.node} beats it by {lead(best, own)}."
    return "outranked", (
        f"{place} It ties with {best.node} at {own.score:z.2f}; "
        f"a tie goes to the node with {load_tiebreak(record)}, then to the first by name."
    )
