"""A group's allocations avoid each other, and the nodes where they failed."""

import numpy as np

from schedweb.engine.arrays import Floats
from schedweb.engine.scores.base import Term, Where


class JobAntiAffinity(Term):
    name = "job-anti-affinity"
    meaning = "Lower on a node that already has allocations of this group."

    def applies(self) -> bool:
        # Under `tight` it would outweigh everything that the strategy is chosen for.
        return not self.seeker.job.is_system and self.seeker.policy.strategy != "tight"

    def score(self, where: Where) -> Floats:
        seeker = self.seeker
        # Canaries run beside all of the old version, whose number would outweigh a spread block.
        spreads = seeker.request.canary and (seeker.job.spreads or seeker.group.spreads)
        own = (seeker.alike() if spreads else seeker.own(live=False))[where]
        penalty: Floats = (own + np.sign(own)) / -max(self.seeker.group.count, 1)  # 0, 2, 3, ...
        return penalty


class ReschedulePenalty(Term):
    name = "node-reschedule-penalty"
    meaning = "Lower on a node where this allocation has failed before."
    local = False

    def applies(self) -> bool:
        return self.seeker.ledger.census.has_failures and not self.seeker.job.is_system

    def score(self, where: Where) -> Floats:
        nodes, request = self.seeker.nodes, self.seeker.request
        failed_on = {earlier.node_id for earlier in request.reschedules}
        penalty = np.zeros(len(nodes))
        penalty[[nodes.row[id] for id in failed_on if id in nodes.row]] = -1
        return penalty[where]
