"""The strategies `binpack` and `spread`: how full a node would be."""

import math

import numpy as np

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.scores.base import Term, Where
from schedweb.engine.state.arrays import Floats
from schedweb.engine.state.occupancy import CPU, MEMORY

_LN_10 = math.log(10)  # a power of ten takes several times as long as an exponential


class Binpack(Term):
    name = "binpack"
    meaning = "Higher on a node that would be fuller, which keeps other nodes free."
    always_enters = True

    def __init__(self, context: PlacementContext) -> None:
        super().__init__(context)
        capacity = context.nodes.capacity
        self._per_mhz, self._per_mb = context.nodes.remember(
            "cpu and memory", lambda: 1 / np.maximum(capacity[CPU : MEMORY + 1], 1.0)
        )

    def applies(self) -> bool:
        return self.context.policy.strategy == "binpack"

    def score(self, where: Where) -> Floats:
        context, used = self.context, self.context.proposed.used
        cpu = context.cpu_on(where) if context.cores else context.cpu
        cpu_left = 1.0 - self._per_mhz[where] * (used[CPU, where] + cpu)
        memory_left = 1.0 - self._per_mb[where] * (used[MEMORY, where] + context.memory)
        fullness: Floats = (20.0 - np.exp(_LN_10 * cpu_left) - np.exp(_LN_10 * memory_left)) / 18.0
        return fullness  # from 0 to 1 wherever it fits


class Emptiness(Binpack):
    name = "emptiness"
    meaning = "Higher on a node that would be emptier, which evens out the load."

    def applies(self) -> bool:
        return self.context.policy.strategy == "spread"

    def score(self, where: Where) -> Floats:
        return 1 - super().score(where)
