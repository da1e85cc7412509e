"""The nodes that fit, their scores, and what decided between them."""

from collections.abc import Sequence
from functools import lru_cache

from schedweb.engine import TERMS_EXPLAINED, contributions
from schedweb.engine.record.entries import Choice, GroupRecord, Record
from schedweb.explain.reading import node_id, node_name, placed_by_row
from schedweb.explain.words import OutputValue, allocation_name

_MOST_DIGITS = 8


class Part(OutputValue, frozen=True):
    name: str
    value: float
    share: float  # of the score; the shares add up to it
    meaning: str


class Candidate(OutputValue, frozen=True):
    node: str
    node_id: str
    rank: int | None  # at the group's first placement; None for a later placement's runner-up
    score: float
    parts: list[Part]
    placed: int = 0  # how many of this decision's allocations went there


class Placement(OutputValue, frozen=True):
    allocation: str
    group: str
    index: int
    node: str
    node_id: str
    score: float
    parts: list[Part]
    decided_by: str
    runner_up: Candidate | None
    text: str


def candidates(record: Record, group: GroupRecord, limit: int = 10) -> list[Candidate]:
    """The best of the nodes that fitted the group's first placement."""
    if group.ranking is None:
        return []
    placed = placed_by_row(group)
    rows = group.ranking.rows[:limit].tolist()
    return [candidate_at(record, group, at, placed[row]) for at, row in enumerate(rows)]


def candidate_at(record: Record, group: GroupRecord, position: int, placed: int) -> Candidate:
    ranking = group.ranking
    assert ranking is not None
    row = int(ranking.rows[position])
    parts = _parts(group, ranking.parts[:, position].tolist())
    score = float(ranking.scores[position])
    return Candidate(
        node_name(record, row), node_id(record, row), position + 1, score, parts, placed
    )


def why_here(record: Record, group: GroupRecord, choice: int) -> Placement:
    """Explain one placement. `choice` is the allocation's field of that name."""
    chosen = group.choices[choice]
    winner = _unranked(record, group, chosen.row, chosen.score, chosen.parts)
    second = None
    if chosen.runner_up is not None:
        score, parts = chosen.runner_up_score, chosen.runner_up_parts
        second = _unranked(record, group, chosen.runner_up, score, parts)
    return Placement(
        allocation=allocation_name(record.job, group.name, chosen.index),
        group=group.name,
        index=chosen.index,
        node=winner.node,
        node_id=winner.node_id,
        score=winner.score,
        parts=winner.parts,
        decided_by=chosen.decided_by,
        runner_up=second,
        text=_decided(record, chosen, winner, second),
    )


def lead(winner: Candidate, loser: Candidate) -> str:
    """Where a higher score comes from: `0.81 to 0.64, mostly on binpack (0.81 to 0.55)`."""
    scores = _apart(winner.score, loser.score)
    pairs = list(zip(winner.parts, loser.parts, strict=False))
    differing = [(ours, theirs) for ours, theirs in pairs if ours.value != theirs.value]
    if not differing:
        return scores
    ours, theirs = max(differing, key=lambda pair: _score_with(loser, pair[0]))
    values = _apart(ours.value, theirs.value)
    how = "on" if len(differing) == 1 else "mostly on"
    return f"{scores}, {how} {ours.name}" + (f" ({values})" if values != scores else "")


def _score_with(candidate: Candidate, part: Part) -> float:
    """The candidate's score with that part swapped in. Shares have unlike divisors."""
    values = {own.name: own.value for own in candidate.parts} | {part.name: part.value}
    return sum(contributions(list(values), list(values.values())))


def load_tiebreak(record: Record) -> str:
    return "fewer allocations" if record.strategy == "spread" else "more allocations"


def _unranked(
    record: Record, group: GroupRecord, row: int, score: float, values: Sequence[float]
) -> Candidate:
    parts = _parts(group, values)
    return Candidate(node_name(record, row), node_id(record, row), None, score, parts)


def plain_score(value: float) -> float:
    """A penalty of nothing is -0.0, which JSON would keep."""
    return float(value) + 0.0


def _parts(group: GroupRecord, values: Sequence[float]) -> list[Part]:
    return list(_shared_parts(tuple(group.terms), tuple(values))) if values else []


@lru_cache(maxsize=4096)  # among thousands of placements, most scores repeat
def _shared_parts(terms: tuple[str, ...], values: tuple[float, ...]) -> list[Part]:
    shares = contributions(terms, values)
    return [
        Part(name, plain_score(value), plain_score(share), TERMS_EXPLAINED.get(name, ""))
        for name, value, share in zip(terms, values, shares, strict=True)
    ]


def _apart(ours: float, theirs: float) -> str:
    """Two numbers, with as many digits as it takes to tell them apart."""
    digits = next(
        (n for n in range(2, _MOST_DIGITS) if round(ours, n) != round(theirs, n)), _MOST_DIGITS
    )
    return f"{ours:z.{digits}f} to {theirs:z.{digits}f}"


def _decided(record: Record, chosen: Choice, winner: Candidate, second: Candidate | None) -> str:
    node = winner.node
    match chosen.decided_by:
        case "system":
            return f"A system job runs on every node that suits it, and {node} does."
        case "sticky":
            return f"Its disk is sticky, so it stays on {node}, where its predecessor ran."
        case "moved":
            return f"An operator moved it to {node}, which passed every rule."
        case "eviction":
            return f"No node had room, and {node} was the cheapest to make room on."
    if second is None:
        return f"{node} was the only node that fitted."
    if chosen.decided_by == "score":
        return f"{node} beat {second.node} by {lead(winner, second)}."
    tie = f"{node} and {second.node} tied at {winner.score:z.2f}"
    if chosen.decided_by == "allocations":
        return f"{tie}; {node} had {load_tiebreak(record)}, which {record.strategy} prefers."
    return f"{tie}; {node} comes first by name."
