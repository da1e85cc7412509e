"""The strategy `tight`: the capacity that a placement leaves of no use to anyone."""

import numpy as np

from schedweb.engine.arrays import Floats
from schedweb.engine.scores.base import Term, Where
from schedweb.engine.usage import ALLOCATIONS, CPU, MEMORY


class Tight(Term):
    name = "tight"
    meaning = "Lower where it would strand cpu, memory or GPUs, or break up an empty node."
    always_enters = True

    def applies(self) -> bool:
        return self.seeker.policy.strategy == "tight"

    def score(self, where: Where) -> Floats:
        seeker = self.seeker
        capacity, used = seeker.nodes.capacity, seeker.ledger.used
        cpu = 1 - (used[CPU, where] + seeker.cpu_by_node[where]) / capacity[CPU, where]
        memory = 1 - (used[MEMORY, where] + seeker.memory) / capacity[MEMORY, where]
        return 1 - np.abs(cpu - memory) - (used[ALLOCATIONS, where] == 0)
