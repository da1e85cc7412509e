"""Scoring every node, and keeping the scores true as placements are made."""

import numpy as np

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.scores import terms_for
from schedweb.engine.record.entries import Choice, Ranking, Tiebreak
from schedweb.engine.state.arrays import ALL, Floats, Mask
from schedweb.engine.state.occupancy import ALLOCATIONS

# A node's key packs its score, to nine places, and its number of allocations into one float.
# The greatest key wins, and of equal keys the first, which is the first by name.
_PRECISION = 1e9
_TIE_ROOM = 1 << 16
_TIE_SIGNS = {"binpack": 1, "tight": 1, "spread": -1, "random": 0}


class Ranker:
    """Every node's score for the next allocation of a group."""

    def __init__(self, context: PlacementContext) -> None:
        self._context = context
        terms = terms_for(context)
        self.terms = tuple(term.name for term in terms)
        size = len(context.nodes)
        self._parts = np.zeros((len(terms), size))
        self._local = [(t, part) for t, part in zip(terms, self._parts, strict=True) if t.local]
        self._wide = [(t, part) for t, part in zip(terms, self._parts, strict=True) if not t.local]
        # The local terms' sum, number and bonus are kept, so that wide terms can be added cheaply.
        self._sum, self._entered, self._bonus, self._tie, self._score, self._key = np.zeros(
            (6, size)
        )
        self._has_bonus = not all(term.in_mean for term in terms)
        self._tie_sign = _TIE_SIGNS[context.policy.strategy]

    def score_all(self, fits: Mask) -> None:
        self._sum[:] = self._entered[:] = self._bonus[:] = 0
        for term, part in self._local:
            part[:] = term.score(ALL)
            if term.in_mean:
                self._sum += part
                self._entered += term.always_enters or part != 0
            else:
                self._bonus += part
        allocations = self._context.proposed.used[ALLOCATIONS]
        self._tie = np.where(fits, allocations * self._tie_sign, -np.inf)
        self._combine(self._sum, self._entered)

    def rescore(self, row: int, fits: bool) -> None:
        """The same for one node whose room has changed, in plain floats, which are far quicker."""
        total = entered = bonus = 0.0
        for term, part in self._local:
            part[row] = value = float(term.score(row))
            if term.in_mean:
                total += value
                entered += term.always_enters or value != 0
            else:
                bonus += value
        allocations = self._context.proposed.used.item(ALLOCATIONS, row)
        tie = allocations * self._tie_sign if fits else -np.inf
        if self._wide:
            self._sum[row], self._entered[row] = total, entered
            self._bonus[row], self._tie[row] = bonus, tie
        else:
            self._score[row] = score = total / entered + bonus
            self._key[row] = round(score * _PRECISION) * _TIE_ROOM + tie

    def _combine(self, total: Floats, entered: Floats) -> None:
        """In place, since with a wide term this runs for every placement."""
        score, key = self._score, self._key
        np.divide(total, entered, out=score)
        if self._has_bonus:
            score += self._bonus
        np.rint(np.multiply(score, _PRECISION, out=key), out=key)
        key *= _TIE_ROOM
        key += self._tie

    def _keys(self, allowed: Mask | None) -> Floats:
        if self._wide:
            total, entered = self._sum, self._entered
            for term, part in self._wide:
                part[:] = term.score(ALL)
                total, entered = total + part, entered + (part != 0)
            self._combine(total, entered)
        return self._key if allowed is None else np.where(allowed, self._key, -np.inf)

    def ranking(self, allowed: Mask | None) -> Ranking:
        keys = self._keys(allowed)
        fitting = np.flatnonzero(keys > -np.inf)
        rows = fitting[np.argsort(-keys[fitting], kind="stable")]
        return Ranking(rows, self._score[rows], self._parts.take(rows, axis=1))

    def choose(self, index: int, allowed: Mask | None, preferred: int | None) -> Choice | None:
        """The best node and the runner-up. The `preferred` row wins if it fits at all."""
        keys = self._keys(allowed)
        if not len(keys):
            return None
        best = int(keys.argmax())
        sticks = preferred is not None and preferred != best and keys[preferred] > -np.inf
        row = preferred if sticks and preferred is not None else best
        key = keys.item(row)
        if key == -np.inf:
            return None
        keys[row] = -np.inf
        second = int(keys.argmax())
        second_key, keys[row] = keys.item(second), key
        if second_key == -np.inf:
            return self.choice(index, row, "only")
        why: Tiebreak = "name" if key == second_key else "allocations"
        if sticks or key - second_key >= _TIE_ROOM / 2:
            why = "sticky" if sticks else "score"
        return self.choice(index, row, why, second)

    def choice(self, index: int, row: int, why: Tiebreak, second: int | None = None) -> Choice:
        choice = Choice(index, row, why, self._score.item(row), tuple(self._parts[:, row].tolist()))
        if second is not None:
            choice.runner_up, choice.runner_up_score = second, self._score.item(second)
            choice.runner_up_parts = tuple(self._parts[:, second].tolist())
        return choice
