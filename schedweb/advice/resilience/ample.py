"""Telling, without playing it, that a loss would leave nothing short.

A placement uses up room on one node only. So if each displaced group has at least as many other
nodes with room as there are displaced allocations in all, no order of placing can strand one.
That holds while replacing them is all that the scheduler would do; any other loss is played.
"""

from collections.abc import Sequence
from functools import cache

from schedweb.advice.fork import Fork
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.fit import Fit
from schedweb.engine.placement.proposed_usage import ProposedUsage


class AmpleRoom:
    def __init__(self, rest: Fork) -> None:
        self._rest, self._snapshot = rest, rest.snapshot
        self._is_idle, self._homes = cache(self._has_nothing_to_do), cache(self._count_homes)

    def absorbs(self, nodes: Sequence[Node]) -> bool:
        occupancies = [self._snapshot.occupancy(node.id) for node in nodes]
        if self._snapshot.nodes.draining or any(occupancy.holds for occupancy in occupancies):
            return False
        present = [allocation for occupancy in occupancies for allocation in occupancy.allocations]
        displaced = [(a.job, a.group) for a in present if a.victim_class != "system"]
        needed = len(displaced) + len(nodes)
        return all(self._is_idle(key) for key in {a.job for a in present}) and all(
            self._homes(*group) >= needed for group in set(displaced)
        )

    def _has_nothing_to_do(self, key: JobKey) -> bool:
        snapshot, rest = self._snapshot, self._rest
        job, deployment = snapshot.jobs.get(key), snapshot.deployments.get(key)
        if not job or (deployment and deployment.status != "successful"):
            return False
        if any(a.live and a.version != job.version for a in snapshot.allocations_of(key).values()):
            return False
        decision = evaluate(snapshot, key, rest.now, deadline=rest.deadline)
        return not decision.change.allocations and (job.is_system or decision.record.fits)

    def _count_homes(self, key: JobKey, name: str) -> int:
        """None count if a verdict depends on other nodes, or on the allocation's index."""
        job = self._snapshot.job(key)
        group = job.group(name)
        if group is None or any(volume.per_alloc for volume in group.volumes):
            return 0
        fit = Fit(PlacementContext(ProposedUsage(self._snapshot, job), group))
        fit.judge()
        return int(fit.with_room().sum()) if fit.allowed() is None else 0
