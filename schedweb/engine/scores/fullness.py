"""The strategies `binpack` and `spread`: how full a node would be."""

import math

import numpy as np

from schedweb.engine.arrays import Floats
from schedweb.engine.scores.base import Term, Where
from schedweb.engine.seeker import Seeker
from schedweb.engine.usage import CPU, MEMORY

_LN_10 = math.log(10)  # a power of ten takes several times as long as an exponential


class Binpack(Term):
    name = "binpack"
    meaning = "Higher on a node that would be fuller, which keeps other nodes free."
    always_enters = True

    def __init__(self, seeker: Seeker) -> None:
        super().__init__(seeker)
        capacity = seeker.nodes.capacity
        self._per_mhz, self._per_mb = seeker.nodes.remember(
            "cpu and memory", lambda: 1 / np.maximum(capacity[CPU : MEMORY + 1], 1.0)
        )

    def applies(self) -> bool:
        return self.seeker.policy.strategy == "binpack"

    def score(self, where: Where) -> Floats:
        seeker, used = self.seeker, self.seeker.ledger.used
        cpu = seeker.cpu_by_node[where] if seeker.cores else seeker.cpu
        cpu_left = 1.0 - self._per_mhz[where] * (used[CPU, where] + cpu)
        memory_left = 1.0 - self._per_mb[where] * (used[MEMORY, where] + seeker.memory)
        fullness: Floats = (20.0 - np.exp(_LN_10 * cpu_left) - np.exp(_LN_10 * memory_left)) / 18.0
        return fullness  # from 0 to 1 wherever it fits


class Emptiness(Binpack):
    name = "emptiness"
    meaning = "Higher on a node that would be emptier, which evens out the load."

    def applies(self) -> bool:
        return self.seeker.policy.strategy == "spread"

    def score(self, where: Where) -> Floats:
        return 1 - super().score(where)
