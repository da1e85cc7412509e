"""Telling, without simulating it, that a loss would leave nothing short.

A placement uses up room on one node only. So if each displaced group has at least as many other
nodes with room as there are displaced allocations in all, no order of placing can strand one.
That holds while replacing them is all that the scheduler would do; any other loss is simulated.
"""

from collections.abc import Sequence
from functools import cache

from schedweb.advice.fork import Fork
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.engine import evaluate, queries


class SpareRoomCheck:
    """Proves, where it can, that a loss is harmless, so that a sweep need not simulate it."""

    def __init__(self, baseline: Fork) -> None:
        self._baseline, self._snapshot = baseline, baseline.snapshot
        self._is_idle, self._destinations = (
            cache(self._has_nothing_to_do),
            cache(self._count_destinations),
        )

    def absorbs(self, nodes: Sequence[Node]) -> bool:
        occupancies = [self._snapshot.occupancy(node.id) for node in nodes]
        if self._snapshot.nodes.draining or any(occupancy.holds for occupancy in occupancies):
            return False
        present = [allocation for occupancy in occupancies for allocation in occupancy.allocations]
        displaced = [(a.job, a.group) for a in present if a.victim_class != "system"]
        needed = len(displaced) + len(nodes)
        return all(self._is_idle(key) for key in {a.job for a in present}) and all(
            self._destinations(*group) >= needed for group in set(displaced)
        )

    def _has_nothing_to_do(self, key: JobKey) -> bool:
        snapshot, baseline = self._snapshot, self._baseline
        job, deployment = snapshot.jobs.get(key), snapshot.deployments.get(key)
        if not job or (deployment and deployment.status != "successful"):
            return False
        if any(a.live and a.version != job.version for a in snapshot.allocations_of(key).values()):
            return False
        decision = evaluate(snapshot, key, baseline.now, deadline=baseline.deadline)
        return not decision.change.allocations and (job.is_system or decision.record.fits)

    def _count_destinations(self, key: JobKey, name: str) -> int:
        """Nodes with room. 0 if a verdict depends on other nodes, or on the allocation's index."""
        job = self._snapshot.job(key)
        group = job.group(name)
        if group is None or group.disconnect:  # it may be waited for, whatever the room
            return 0
        if self._baseline.doubts_about([(key, name)]):
            return 0  # the loss is played, so that its answer says what is not known
        with_room, independent = queries.nodes_with_room(self._snapshot, job, group)
        return int(with_room.sum()) if independent else 0
