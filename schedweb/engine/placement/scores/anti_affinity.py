"""A group's allocations avoid each other, and the nodes where they failed."""

import numpy as np

from schedweb.engine.placement.scores.base import Term, Where
from schedweb.engine.state.arrays import Floats


class JobAntiAffinity(Term):
    name = "job-anti-affinity"
    meaning = "Lower on a node that already has allocations of this group."

    def applies(self) -> bool:
        # Under `tight` it would outweigh everything that the strategy is chosen for.
        return not self.context.job.is_system and self.context.policy.strategy != "tight"

    def score(self, where: Where) -> Floats:
        context = self.context
        # Canaries run beside all of the old version, whose number would outweigh a spread block.
        spreads = context.request.canary and (context.job.spreads or context.group.spreads)
        own = (context.alike() if spreads else context.own(live=False))[where]
        penalty: Floats = (own + np.sign(own)) / -max(self.context.group.count, 1)  # 0, 2, 3, ...
        return penalty


class ReschedulePenalty(Term):
    name = "node-reschedule-penalty"
    meaning = "Lower on a node where this allocation has failed before."
    local = False

    def applies(self) -> bool:
        return (
            self.context.proposed.allocation_counts.has_failures and not self.context.job.is_system
        )

    def score(self, where: Where) -> Floats:
        nodes, request = self.context.nodes, self.context.request
        failed_on = {earlier.node_id for earlier in request.reschedules}
        penalty = np.zeros(len(nodes))
        penalty[[nodes.row[id] for id in failed_on if id in nodes.row]] = -1
        return penalty[where]
