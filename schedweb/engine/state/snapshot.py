"""A cluster at one moment."""

import copy
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import TypeVar

import numpy as np

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment
from schedweb.domain.errors import NotFound
from schedweb.domain.job import Job, JobKey
from schedweb.domain.node import Node
from schedweb.domain.policy import Policy
from schedweb.domain.queue import Waiting
from schedweb.domain.reservation import Reservation
from schedweb.engine.state.allocation_columns import AllocationColumns, LatestColumns
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.change import Change
from schedweb.engine.state.node_table import NodeTable
from schedweb.engine.state.occupancy import Held, NodeOccupancy, usage
from schedweb.engine.state.occupancy_map import OccupancyMap

V = TypeVar("V")


class Snapshot:
    """Immutable once made. `apply` makes another, which shares whatever did not change."""

    def __init__(self) -> None:
        self.policy = Policy()
        self.nodes = NodeTable()
        self.jobs: dict[JobKey, Job] = {}  # the newest version of each
        self.stable_jobs: dict[JobKey, Job] = {}  # the newest stable version
        # For each job with allocations of older versions, those of the versions that are known.
        self.older_versions: dict[JobKey, dict[int, Job]] = {}
        self.allocations: dict[JobKey, dict[str, Allocation]] = {}
        self.deployments: dict[JobKey, Deployment] = {}  # the newest
        self.reservations: dict[str, Reservation] = {}  # the unfinished
        self.waiting: dict[JobKey, Waiting] = {}
        self.used: Ints = self.nodes.capacity.copy()
        self._occupancies = OccupancyMap()
        self._latest_columns = LatestColumns()

    def job(self, key: JobKey) -> Job:
        if key not in self.jobs:
            raise NotFound(f'There is no job "{key.id}" in namespace "{key.namespace}".')
        return self.jobs[key]

    def job_version(self, key: JobKey, version: int) -> Job | None:
        """The newest version, or one that an allocation ran."""
        newest = self.jobs.get(key)
        if newest and newest.version == version:
            return newest
        return self.older_versions.get(key, {}).get(version)

    def node(self, node_id: str) -> Node:
        node = self.nodes.get(node_id)
        if node is None:
            raise NotFound(f'There is no node with the id "{node_id}".')
        return node

    def allocations_of(self, key: JobKey) -> Mapping[str, Allocation]:
        return self.allocations.get(key, {})

    def occupancy(self, node_id: str) -> NodeOccupancy:
        return self._occupancies[node_id]

    @property
    def held(self) -> Ints:
        """The part of `used` that reservations hold and no owner has taken."""
        held = np.zeros_like(self.used)
        for node_id in {hold.node_id for r in self.reservations.values() for hold in r.holds}:
            if (row := self.nodes.row.get(node_id)) is not None:
                occupied = NodeOccupancy(self.occupancy(node_id).allocations)
                held[:, row] = self.used[:, row] - usage(self.nodes[row], occupied, len(held))
        return held

    @property
    def allocation_columns(self) -> AllocationColumns:
        return self._latest_columns.of(self._occupancies, self.nodes.row)

    def emptied(self) -> "Snapshot":
        """The same machines, with nothing on them but their system allocations."""
        empty = Snapshot()
        empty.policy, empty.nodes, empty.used = self.policy, self.nodes, np.zeros_like(self.used)
        system_jobs = (key for key, job in self.jobs.items() if job.type == "system")
        kept = (a for key in system_jobs for a in self.allocations_of(key).values() if a.live)
        return empty.apply(Change.of(*kept))

    def apply(self, change: Change) -> "Snapshot":
        """The snapshot after exactly that change. For its consequences too, see `settle`."""
        after = copy.copy(self)
        after.policy = change.policy or self.policy
        if change.nodes or change.removed_nodes:
            after.nodes = self.nodes.changed(change.nodes.values(), change.removed_nodes)
        after._put_jobs(change)
        if change.waiting:
            after.waiting = self.waiting.copy()
        for key, entry in change.waiting.items():
            if entry:
                after.waiting[key] = entry
            else:
                after.waiting.pop(key, None)
        touched: set[str] = set()
        if change.allocations:
            touched |= after._put_allocations(change.allocations.values())
        after._put_older_versions(self, change)
        if change.reservations:
            touched |= after._put_reservations(change.reservations.values())
        if after.nodes.row is not self.nodes.row:
            after.used = after.nodes.carried_over(self.used, self.nodes)
            touched |= change.nodes.keys()
        after._recount(touched)
        return after

    def _put_jobs(self, change: Change) -> None:
        if purged := change.purged_jobs:
            self.jobs = _without(self.jobs, purged)
            self.stable_jobs = _without(self.stable_jobs, purged)
            self.deployments = _without(self.deployments, purged)
        if jobs := change.jobs.values():
            self.jobs, self.stable_jobs = self.jobs.copy(), self.stable_jobs.copy()
        for job in jobs:
            for newest in (self.jobs, self.stable_jobs) if job.stable else (self.jobs,):
                if job.version >= newest.get(job.key, job).version:
                    newest[job.key] = job
        if deployments := change.deployments.values():
            self.deployments = self.deployments.copy()
        for deployment in deployments:
            if deployment.version >= self.deployments.get(deployment.job, deployment).version:
                self.deployments[deployment.job] = deployment

    def _put_allocations(self, allocations: Collection[Allocation]) -> set[str]:
        by_job: dict[JobKey, dict[str, Allocation]] = {}
        by_node: dict[str, dict[str, Allocation]] = defaultdict(dict)
        for allocation in allocations:
            own = by_job.get(allocation.job)
            if own is None:
                own = by_job[allocation.job] = dict(self.allocations_of(allocation.job))
            if allocation.is_history:
                own.pop(allocation.id, None)
            else:
                own[allocation.id] = allocation
            by_node[allocation.node_id][allocation.id] = allocation
        self.allocations = self.allocations | by_job
        for key in [key for key, own in by_job.items() if not own]:
            del self.allocations[key]
        occupancies = {}
        for node_id, changed in by_node.items():
            occupancy = self._occupancies[node_id]
            present = [a for a in occupancy.allocations if a.id not in changed]
            present += [a for a in changed.values() if not a.ended]
            occupancies[node_id] = NodeOccupancy(tuple(present), occupancy.holds)
        self._occupancies = self._occupancies.changed(occupancies)
        return set(occupancies)

    def _put_older_versions(self, before: "Snapshot", change: Change) -> None:
        keys = {key for key, _ in change.jobs} | change.purged_jobs
        for key, version in {(a.job, a.version) for a in change.allocations.values()}:
            job = self.jobs.get(key)
            if key in self.older_versions or (job and job.version != version):
                keys.add(key)
        for key in keys:
            job = self.jobs.get(key)
            in_use = {a.version for a in self.allocations_of(key).values()} if job else set()
            in_use -= {job.version} if job else set()
            if not in_use and key not in self.older_versions:
                continue
            if self.older_versions is before.older_versions:
                self.older_versions = self.older_versions.copy()
            earlier = Snapshot() if key in change.purged_jobs else before
            found = (change.jobs.get((key, n)) or earlier.job_version(key, n) for n in in_use)
            self.older_versions[key] = {each.version: each for each in found if each}
            if not in_use:
                del self.older_versions[key]

    def _put_reservations(self, reservations: Collection[Reservation]) -> set[str]:
        occupancies: dict[str, NodeOccupancy] = {}
        self.reservations = self.reservations.copy()
        for reservation in reservations:
            name = reservation.name
            old = self.reservations.pop(name, None)
            for node_id in {hold.node_id for hold in old.holds} if old else ():
                allocations, holds = occupancies.get(node_id) or self._occupancies[node_id]
                kept = tuple(held for held in holds if held.reservation != name)
                occupancies[node_id] = NodeOccupancy(allocations, kept)
            if reservation.finished:
                continue
            self.reservations[name] = reservation
            for hold in reservation.holds:
                allocations, holds = (
                    occupancies.get(hold.node_id) or self._occupancies[hold.node_id]
                )
                occupancies[hold.node_id] = NodeOccupancy(allocations, (*holds, Held(name, hold)))
        self._occupancies = self._occupancies.changed(occupancies)
        return set(occupancies)

    def _recount(self, node_ids: set[str]) -> None:
        if not node_ids:
            return
        nodes = self.nodes
        rows = [nodes.row[id] for id in node_ids if id in nodes.row]
        vectors = [usage(node := nodes[row], self.occupancy(node.id), nodes.width) for row in rows]
        self.used = self.used.copy()
        self.used[:, rows] = nodes.matrix(vectors)

    def _content(self) -> tuple[object, ...]:
        jobs = (self.jobs, self.stable_jobs, self.older_versions)
        work = (*jobs, self.allocations, self.deployments)
        queue = (self.reservations, self.waiting)
        return self.policy, list(self.nodes), *work, *queue, self.used.tolist()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._content() == other._content()


def _without(by_job: dict[JobKey, V], keys: set[JobKey]) -> dict[JobKey, V]:
    return {key: value for key, value in by_job.items() if key not in keys}
