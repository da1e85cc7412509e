"""The parts of a score. A node's score is the mean of those that enter."""

from collections.abc import Sequence

from schedweb.engine.scores.affinity import DeviceAffinity, NodeAffinity
from schedweb.engine.scores.anti_affinity import JobAntiAffinity, ReschedulePenalty
from schedweb.engine.scores.base import Term
from schedweb.engine.scores.fullness import Binpack, Emptiness
from schedweb.engine.scores.random import Random
from schedweb.engine.scores.reservation import OwnReservation
from schedweb.engine.scores.spread import AllocationSpread
from schedweb.engine.scores.tight import Tight
from schedweb.engine.seeker import Seeker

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


def terms_for(seeker: Seeker) -> list[Term]:
    return [term for kind in TERMS if (term := kind(seeker)).applies()]


def contributions(terms: Sequence[str], parts: Sequence[float]) -> list[float]:
    """Each part's share of the score. They add up to it."""
    named = list(zip(terms, parts, strict=True))
    entered = sum(
        name in ALWAYS_ENTER or part != 0 for name, part in named if name not in _OUTSIDE_MEAN
    )
    return [part if name in _OUTSIDE_MEAN else part / max(entered, 1) for name, part in named]
