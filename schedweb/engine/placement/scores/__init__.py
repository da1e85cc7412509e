"""The parts of a score. A node's score is the mean of those that enter."""

from collections.abc import Sequence

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.scores.affinity import DeviceAffinity, NodeAffinity
from schedweb.engine.placement.scores.anti_affinity import JobAntiAffinity, ReschedulePenalty
from schedweb.engine.placement.scores.base import Term
from schedweb.engine.placement.scores.fullness import Binpack, Emptiness
from schedweb.engine.placement.scores.random import Random
from schedweb.engine.placement.scores.reservation import OwnReservation
from schedweb.engine.placement.scores.spread import AllocationSpread
from schedweb.engine.placement.scores.tight import Tight

TERMS: tuple[type[Term], ...] = (
    Binpack,
    Emptiness,
    Random,
    Tight,
    DeviceAffinity,
    JobAntiAffinity,
    ReschedulePenalty,
    NodeAffinity,
    AllocationSpread,
    OwnReservation,
)
TERMS_EXPLAINED = {term.name: term.meaning for term in TERMS}
ALWAYS_ENTER = frozenset(term.name for term in TERMS if term.always_enters)
_OUTSIDE_MEAN = frozenset(term.name for term in TERMS if not term.in_mean)


def terms_for(context: PlacementContext) -> list[Term]:
    return [term for kind in TERMS if (term := kind(context)).applies()]


def contributions(terms: Sequence[str], parts: Sequence[float]) -> list[float]:
    """Each part's share of the score. They add up to it."""
    named = list(zip(terms, parts, strict=True))
    entered = sum(
        name in ALWAYS_ENTER or part != 0 for name, part in named if name not in _OUTSIDE_MEAN
    )
    return [part if name in _OUTSIDE_MEAN else part / max(entered, 1) for name, part in named]
