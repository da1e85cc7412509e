"""Telling, without simulating it, that a loss would leave nothing short.

A placement uses up room on one node only. So if each displaced group has at least as many other
nodes with room as there are displaced allocations in all, no order of placing can strand one.
That holds while replacing them is all that the scheduler would do; any other loss is simulated.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from schedweb.advice.fork import Fork
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.engine import Floats, Ints, Mask, Snapshot, evaluate, queries


class _Room(NamedTuple):
    """Where one more allocation of a group fits."""

    rows: Ints
    needed: Floats  # a column of its cpu, memory and disk
    is_independent: bool  # no rule looks beyond the node


class SpareRoomCheck:
    """Proves, where it can, that a loss is harmless, so that a sweep need not simulate it."""

    def __init__(self, baseline: Fork) -> None:
        self._baseline, self._snapshot = baseline, baseline.snapshot
        self.is_idle = cache(self._has_nothing_to_do)
        self.only_seeks_room = cache(self._only_seeks_room)
        self._destinations = cache(self._count_destinations)
        self._room = cache(self._find_room)
        self._is_steady = cache(self._runs_as_written)
        self._lowest_priority = cache(self._find_lowest_priority)

    def absorbs(self, nodes: Sequence[Node]) -> bool:
        occupancies = [self._snapshot.occupancy(node.id) for node in nodes]
        if self._snapshot.nodes.draining or any(occupancy.holds for occupancy in occupancies):
            return False
        present = [allocation for occupancy in occupancies for allocation in occupancy.allocations]
        displaced = [(a.job, a.group) for a in present if a.victim_class != "system"]
        needed = len(displaced) + len(nodes)
        return all(self._destinations(*group) >= needed for group in set(displaced)) and all(
            map(self.is_idle, {a.job for a in present})
        )

    def may_fit(self, later: Snapshot, among: Mask, key: JobKey, name: str) -> bool:
        """False if none of those nodes has room for the group, when room has only been taken."""
        rows, needed, _ = self._room(key, name)
        if not len(rows):
            return False
        free = later.nodes.capacity[: len(needed), rows] - later.used[: len(needed), rows]
        return bool(((free >= needed).all(axis=0) & among[rows]).any())

    def _only_seeks_room(self, key: JobKey) -> bool:
        """Whether all that it does after a loss is to put replacements where there is free room."""
        snapshot = self._snapshot
        if snapshot.nodes.draining or not self._is_steady(key):
            return False
        job = snapshot.job(key)
        policy = snapshot.policy_for(job)
        evicts = job.type in policy.preempt and self._lowest_priority() < job.priority
        return not (
            evicts
            or any(each.gang or each.is_owned_by(job) for each in snapshot.reservations.values())
            or any(group.disconnect or group.volumes or group.csi_volumes for group in job.groups)
        )

    def _find_lowest_priority(self) -> int:
        return min(a.priority for own in self._snapshot.allocations.values() for a in own.values())

    def _runs_as_written(self, key: JobKey) -> bool:
        """Whether a counted job has one running allocation for each index, and nothing else."""
        snapshot = self._snapshot
        job, deployment = snapshot.jobs.get(key), snapshot.deployments.get(key)
        if not job or job.is_system or job.gang or job.stopped or job.is_template:
            return False
        if key in snapshot.waiting or (deployment and deployment.status != "successful"):
            return False
        own = snapshot.allocations_of(key).values()
        wanted = {(group.name, index) for group in job.groups for index in range(group.count)}
        return len(own) == len(wanted) and wanted == {
            (a.group, a.index)
            for a in own
            if a.status == "running" and a.desired == "run" and a.version == job.version
            if not (a.canary or a.migrate or a.retired or a.next_id)
        }

    def _has_nothing_to_do(self, key: JobKey) -> bool:
        if self._is_steady(key):
            return True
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
        job = self._snapshot.jobs.get(key)
        group = job.group(name) if job else None
        if group is None or group.disconnect:  # it may be waited for, whatever the room
            return 0
        if self._baseline.doubts_about([(key, name)]):
            return 0  # the loss is played, so that its answer says what is not known
        room = self._room(key, name)
        return len(room.rows) if room.is_independent else 0

    def _find_room(self, key: JobKey, name: str) -> _Room:
        job = self._snapshot.job(key)
        group = job.group(name)
        assert group is not None
        with_room, is_independent = queries.nodes_with_room(self._snapshot, job, group)
        demand = queries.group_context(self._snapshot, job, group).demand
        # A rule that asks for none of something passes a node that is overcommitted in it.
        needed = [[demand[each] or -np.inf] for each in ("cpu", "memory", "disk")]
        return _Room(np.flatnonzero(with_room), np.array(needed), is_independent)
