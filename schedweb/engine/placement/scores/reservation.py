"""An owner goes where room is held for it, before anything else is considered."""

import numpy as np

from schedweb.engine.placement.scores.base import Term, Where
from schedweb.engine.state.arrays import Floats

_BONUS = 10.0  # far beyond the mean of the other terms, which is about 1 at best


class OwnReservation(Term):
    name = "reservation"
    meaning = "Added on a node where a reservation holds room for this job."
    in_mean = False

    def applies(self) -> bool:
        return bool(self.context.proposed.claims)

    def score(self, where: Where) -> Floats:
        bonus = np.zeros(len(self.context.nodes))
        bonus[list(self.context.proposed.claims)] = _BONUS
        return bonus[where]
