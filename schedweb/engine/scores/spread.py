"""Spread blocks: a group's allocations even out over an attribute's values, or meet targets."""

from functools import cached_property, reduce

import numpy as np

from schedweb.domain.job import Spread
from schedweb.engine.arrays import Floats, Labels
from schedweb.engine.scores.base import Term, Where


class AllocationSpread(Term):
    name = "allocation-spread"
    meaning = "Higher where the job's spread blocks want more allocations."
    local = False

    @cached_property
    def _spreads(self) -> list[tuple[Spread, Labels, list[int]]]:
        """Each with its attribute's column, and the code there of the nodes that lack it."""
        spreads = self.seeker.job.spreads + self.seeker.group.spreads
        columns = (self.seeker.nodes.column(spread.attribute) for spread in spreads)
        return [
            (spread, column, [code for code, value in enumerate(column.values) if value is None])
            for spread, column in zip(spreads, columns, strict=True)
        ]

    def applies(self) -> bool:
        return bool(self._spreads) and not self.seeker.job.is_system

    def score(self, where: Where) -> Floats:
        seeker = self.seeker
        own = seeker.own()
        (occupied,) = (own > 0).nonzero()
        weights = sum(spread.weight for spread, _, _ in self._spreads) or 1
        parts = []
        for spread, values, lacking in self._spreads:
            tally = np.bincount(values.codes[occupied], own[occupied], len(values.values))
            counts = tally.astype(np.float64)
            counts[lacking] = 0
            if spread.targets:
                terms = _targeted(
                    spread, values, counts, seeker.group.count, spread.weight / weights
                )
            else:
                terms = _even(counts)
            terms[lacking] = -1
            parts.append(terms.take(values.codes, mode="clip"))  # quicker than checking bounds
        return reduce(np.add, parts)[where]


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
