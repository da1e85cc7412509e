"""Spread blocks: a group's allocations even out over an attribute's values, or meet targets."""

from functools import cached_property, reduce

import numpy as np

from schedweb.domain.job import Spread
from schedweb.engine.placement.scores.base import Term, Where
from schedweb.engine.state.arrays import Floats, Labels


class AllocationSpread(Term):
    name = "allocation-spread"
    meaning = "Higher where the job's spread blocks want more allocations."
    local = False

    @cached_property
    def _spreads(self) -> list[tuple[Spread, Labels, list[int]]]:
        """Each with its attribute's column, and the code there of the nodes that lack it."""
        spreads = self.context.job.spreads + self.context.group.spreads
        columns = (self.context.nodes.column(spread.attribute) for spread in spreads)
        return [
            (spread, column, [code for code, value in enumerate(column.values) if value is None])
            for spread, column in zip(spreads, columns, strict=True)
        ]

    def applies(self) -> bool:
        return bool(self._spreads) and not self.context.job.is_system

    def score(self, where: Where) -> Floats:
        context = self.context
        own, alike = context.own(), context.alike()
        (occupied,) = (own > 0).nonzero()
        staying = alike[occupied]
        leaving = own[occupied] - staying  # an update is replacing them
        is_updating = leaving.any()
        weights = sum(spread.weight for spread, _, _ in self._spreads) or 1
        parts = []
        for spread, values, lacking in self._spreads:
            codes, size = values.codes[occupied], len(values.values)
            counts = np.bincount(codes, staying, size).astype(np.float64)
            counts[lacking] = 0
            if spread.targets:
                terms = _targeted(
                    spread, values, counts, context.group.count, spread.weight / weights
                )
            else:
                terms = _even(counts)
            if is_updating:
                terms = _break_ties(terms, np.bincount(codes, leaving, size).astype(np.float64))
            terms[lacking] = -1
            parts.append(terms.take(values.codes, mode="clip"))  # quicker than checking bounds
        return reduce(np.add, parts)[where]


def _break_ties(terms: Floats, leaving: Floats) -> Floats:
    """Of values that the new version needs equally, favour those with less of the old one.

    That keeps the group spread on the way, too. No value sinks as far as the next lower one.
    """
    levels = np.unique(terms)
    gaps = np.diff(levels, prepend=levels[0] - 2)
    lowered: Floats = terms - gaps[np.searchsorted(levels, terms)] / 2 * leaving / leaving.max()
    return lowered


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
