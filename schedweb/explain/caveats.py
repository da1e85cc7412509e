"""What was not checked, in words."""

from collections.abc import Iterable

from schedweb.engine.record.entries import Caveat, Record
from schedweb.explain.words import sentence, sentences

MOST_NAMED = 5


def clauses(caveats: Iterable[Caveat], *kinds: str) -> list[str]:
    return list(dict.fromkeys(caveat.text for caveat in caveats if caveat.kind in kinds))


def not_known(causes: list[str], question: str) -> str:
    """`It is not known whether it fits: ...`, or nothing if there is no cause."""
    return _listed(f"It is not known whether {question}", causes)


def not_checked(subjects: list[str]) -> str:
    return _listed("This was not checked", subjects)


def caveats_text(record: Record, group: str | None = None) -> str:
    """Of one group, or of all. Only a dry run is in doubt: what was stored has happened."""
    own = [each for each in record.caveats if group is None or each.group in ("", group)]
    doubts = [text for text in clauses(own, "not-known") if text in record.not_known]
    unchecked = [text for text in clauses(own, "not-known", "not-checked") if text not in doubts]
    return sentences(
        not_known(doubts, "it fits"),
        not_checked(unchecked),
        *map(sentence, clauses(own, "warning")),
    )


def _listed(lead: str, causes: list[str]) -> str:
    more = [f"and {len(causes) - MOST_NAMED:,} more"] if causes[MOST_NAMED:] else []
    named = [cause.removesuffix(".") for cause in causes[:MOST_NAMED]]
    return f"{lead}: {'; '.join(named + more)}." if causes else ""
