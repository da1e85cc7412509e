"""The strategy `random`."""

import zlib
from functools import cached_property

import numpy as np

from schedweb.engine.arrays import Floats
from schedweb.engine.scores.base import Term, Where


class Random(Term):
    name = "random"
    meaning = "A draw from the cluster's seed."
    always_enters = True

    def applies(self) -> bool:
        return self.seeker.policy.strategy == "random"

    @cached_property
    def _draws(self) -> np.random.Generator:
        seeker = self.seeker
        who = zlib.crc32(repr((seeker.job.key, seeker.group.name)).encode())
        return np.random.default_rng([abs(seeker.policy.seed), who])

    def score(self, where: Where) -> Floats:
        return self._draws.random(np.shape(self.seeker.nodes.ready[where]))
