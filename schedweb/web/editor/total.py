"""A plan's figures over all its groups."""

from typing import NamedTuple

from schedweb.engine.decision import Decision


class Total(NamedTuple):
    placed: int
    wanted: int
    short: int  # groups
    evicted: int
    tone: str


def total_of(decision: Decision) -> Total:
    record = decision.record
    placed = sum(group.placed for group in record.groups)
    return Total(
        placed,
        wanted=sum(group.wanted for group in record.groups),
        short=sum(group.failure is not None for group in record.groups),
        evicted=len(decision.victims),
        tone="good" if record.fits else "warn" if placed else "bad",
    )
