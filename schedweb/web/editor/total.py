"""A plan's figures over all its groups."""

from typing import NamedTuple

from schedweb.control.selectors.engine_types import Decision
from schedweb.explain.headline import impact


class Total(NamedTuple):
    placed: int
    wanted: int
    groups: int  # less those that the job no longer has
    short: int  # groups
    tone: str


def total_of(decision: Decision) -> Total:
    record = decision.record
    placed = sum(group.placed for group in record.groups)
    effect = impact(record)
    if_it_fits = "warn" if effect.stops or effect.evicts or record.not_known else "good"
    return Total(
        placed,
        wanted=sum(group.wanted for group in record.groups),
        groups=sum(bool(group.wanted or group.failure) for group in record.groups),
        short=sum(group.failure is not None for group in record.groups),
        tone=if_it_fits if record.fits else "warn" if placed else "bad",
    )
