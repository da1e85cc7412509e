"""The strategy `random`."""

import zlib
from functools import cached_property

import numpy as np

from schedweb.engine.placement.scores.base import Term, Where
from schedweb.engine.state.arrays import Floats


class Random(Term):
    name = "random"
    meaning = "A draw from the cluster's seed."
    always_enters = True

    def applies(self) -> bool:
        return self.context.policy.strategy == "random"

    @cached_property
    def _draws(self) -> np.random.Generator:
        context = self.context
        who = zlib.crc32(repr((context.job.key, context.group.name)).encode())
        return np.random.default_rng([abs(context.policy.seed), who])

    def score(self, where: Where) -> Floats:
        return self._draws.random(np.shape(self.context.nodes.ready[where]))
