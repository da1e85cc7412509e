"""Spread blocks: a group's allocations even out over an attribute's values, or meet targets."""

import numpy as np

from schedweb.domain.job import Spread
from schedweb.engine.arrays import Floats, Labels
from schedweb.engine.scores.base import Term, Where


class AllocationSpread(Term):
    name = "allocation-spread"
    meaning = "Higher where the job's spread blocks want more allocations."
    local = False

    @property
    def _spreads(self) -> tuple[Spread, ...]:
        return self.seeker.job.spreads + self.seeker.group.spreads

    def applies(self) -> bool:
        return bool(self._spreads) and not self.seeker.job.is_system

    def score(self, where: Where) -> Floats:
        seeker = self.seeker
        own = seeker.own()
        occupied = np.flatnonzero(own)
        weights = sum(spread.weight for spread in self._spreads) or 1
        total = np.zeros(len(own))
        for spread in self._spreads:
            values = seeker.nodes.column(spread.attribute)
            counts = np.bincount(values.codes[occupied], own[occupied], len(values.values)) * 1.0
            lacking = [values.values.index(None)] if None in values.values else []
            counts[lacking] = 0
            if spread.targets:
                terms = _targeted(
                    spread, values, counts, seeker.group.count, spread.weight / weights
                )
            else:
                terms = _even(counts)
            terms[lacking] = -1
            total += terms.take(values.codes)
        return total[where]


def _even(counts: Floats) -> Floats:
    in_use = counts[counts > 0]
    if not len(in_use):
        return np.zeros(len(counts))
    least, most = in_use.min(), in_use.max()
    at_least = -1 if least == most else (most - least) / least
    return np.where(counts == least, at_least, (least - counts) / least)


def _targeted(spread: Spread, values: Labels, counts: Floats, count: int, weight: float) -> Floats:
    """The values that no target lists form one pool, which shares what is left."""
    percents = {target.value: target.percent for target in spread.targets}
    remainder = percents.pop("*", 0)
    remainder = 100 - sum(percents.values()) - remainder or remainder
    percent = np.array([percents.get(value or "", -1) for value in values.values])
    unlisted = percent < 0
    used = np.where(unlisted, counts[unlisted].sum(), counts)
    desired = np.where(unlisted, remainder, percent) * count / 100
    wanted = desired > 0
    terms = np.full(len(counts), -1.0)
    terms[wanted] = (desired - used - 1)[wanted] / desired[wanted] * weight
    terms[percent == 0] = terms.min(initial=-1)
    return terms
