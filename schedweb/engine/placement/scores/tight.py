"""The strategy `tight`: the capacity that a placement leaves of no use to anyone.

Amounts are shares of the node's own capacity. A placement is charged for what it strands, and
credited for what it puts back in reach.
"""

import numpy as np

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.scores.base import Term, Where
from schedweb.engine.state.arrays import Floats, Mask
from schedweb.engine.state.occupancy import ALLOCATIONS, CPU, DEVICES, MEMORY

_NEUTRAL = 0.5
_MOST_LOPSIDED = 2.0  # work seldom asks for more than twice the share of cpu as of memory, or back
_GPUS_SERVED = 0.8  # the share of its GPUs that all of a node's cpu and memory can keep busy
_GPU_WEIGHT = 2.0
_OPENING = 0.04  # for breaking up an empty node: worth it only to avoid stranding more than this
_LEFTOVER = 0.03  # of equally wasteful nodes, the fuller one


class Tight(Term):
    name = "tight"
    meaning = "Lower where it would strand cpu, memory or GPUs, or break up an empty node."
    always_enters = True

    def __init__(self, context: PlacementContext) -> None:
        super().__init__(context)
        self._gpus_asked = sum(
            device_match.request.count for device_match in context.device_matches
        )

    def applies(self) -> bool:
        return self.context.policy.strategy == "tight"

    def score(self, where: Where) -> Floats:
        context = self.context
        capacity, used = context.nodes.capacity[:, where], context.proposed.used[:, where]
        gpus = capacity[DEVICES:].sum(axis=0)
        size = np.maximum([capacity[CPU], capacity[MEMORY], gpus], 1)
        cpu, memory = capacity[CPU] - used[CPU], capacity[MEMORY] - used[MEMORY]
        idle = gpus - used[DEVICES:].sum(axis=0)
        before = np.array([cpu, memory, idle]) / size
        left = cpu - context.cpu_on(where), memory - context.memory, idle - self._gpus_asked
        after = np.array(left) / size
        stranded = _stranded(after, gpus > 0) - _stranded(before, gpus > 0)
        opening = _OPENING * (used[ALLOCATIONS] == 0)
        score: Floats = _NEUTRAL - stranded - opening - _LEFTOVER * (after[0] + after[1]) / 2
        return score


def _stranded(free: Floats, has_gpus: Mask) -> Floats:
    """On a node with GPUs only those count, as its cpu and memory are there to serve them."""
    cpu, memory, gpus = free
    scarcer = np.minimum(cpu, memory)
    lopsided = np.maximum(cpu, memory) - _MOST_LOPSIDED * scarcer
    unserved = _GPU_WEIGHT * (gpus - _GPUS_SERVED * scarcer)
    stranded: Floats = np.maximum(np.where(has_gpus, unserved, lopsided), 0)
    return stranded
