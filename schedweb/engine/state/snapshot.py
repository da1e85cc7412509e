"""A cluster at one moment."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TypeVar

import numpy as np

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment
from schedweb.domain.errors import NotFound
from schedweb.domain.job import ALL_POOLS, Job, JobKey
from schedweb.domain.namespace import Namespace, NodePool
from schedweb.domain.node import Node
from schedweb.domain.policy import Policy
from schedweb.domain.queue import Waiting
from schedweb.domain.reservation import Reservation
from schedweb.domain.volume import Volume, VolumeKey
from schedweb.engine.state.allocation_columns import AllocationColumns, LatestColumns
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.change import Change
from schedweb.engine.state.kinds import (
    ALLOCATIONS,
    DEPLOYMENTS,
    JOBS,
    KINDS,
    NODES,
    RESERVATIONS,
    WAITING,
    K,
    Kind,
    V,
)
from schedweb.engine.state.namespace_usage import AllocatedUsage, LatestUsage
from schedweb.engine.state.node_table import NodeTable
from schedweb.engine.state.occupancy import Held, NodeOccupancy, usage
from schedweb.engine.state.occupancy_map import OccupancyMap
from schedweb.engine.state.waiting_index import WaitingIndex

Versioned = TypeVar("Versioned", Job, Deployment)

# These have layouts of their own. Every other kind is a dict of its live values by key.
_KEYED = [kind for kind in KINDS if kind not in (NODES, JOBS, ALLOCATIONS, DEPLOYMENTS)]


class Snapshot:
    """All of a cluster's state that can bear on a decision, with an attribute for each kind.

    It is immutable. `apply` makes another, which shares whatever did not change.
    """

    reservations: dict[str, Reservation]
    waiting: dict[JobKey, Waiting]
    volumes: dict[VolumeKey, Volume]
    namespaces: dict[str, Namespace]
    pools: dict[str, NodePool]

    def __init__(self) -> None:
        self.policy = Policy()
        self.nodes = NodeTable()
        self.jobs: dict[JobKey, Job] = {}  # the newest version of each
        self.stable_jobs: dict[JobKey, Job] = {}  # the newest stable version
        # For each job with allocations of older versions, those of the versions that are known.
        self.older_versions: dict[JobKey, dict[int, Job]] = {}
        self.allocations: dict[JobKey, dict[str, Allocation]] = {}
        self.deployments: dict[JobKey, Deployment] = {}  # the newest
        for kind in _KEYED:
            setattr(self, kind.name, {})
        self.used: Ints = self.nodes.capacity.copy()
        self.waiting_index = WaitingIndex()
        self._occupancies = OccupancyMap()
        self._latest_columns, self._latest_usage = LatestColumns(), LatestUsage()

    def get(self, kind: Kind[K, V], key: K) -> V | None:
        """The live value with that key. What belongs to a job is found through the job instead."""
        if kind.job or kind is ALLOCATIONS:
            raise TypeError(f"A snapshot keeps {kind.name} by job.")
        value: V | None = getattr(self, kind.name).get(key)
        return value

    def values(self, kind: Kind[K, V]) -> Iterable[V]:
        """The live values of a kind. Of jobs and deployments, only each job's newest."""
        held = getattr(self, kind.name)
        if kind is ALLOCATIONS:
            return (allocation for own in held.values() for allocation in own.values())
        values: Iterable[V] = held if kind is NODES else held.values()
        return values

    def agrees_with(self, other: "Snapshot", change: Change) -> bool:
        """Whether all that the change writes over or removes is the same in both snapshots."""
        for kind in KINDS:
            ours, theirs = getattr(self, kind.name), getattr(other, kind.name)
            if ours is theirs or not change.touches(kind):
                continue
            if kind is ALLOCATIONS:
                same = (
                    self.allocations_of(a.job).get(id) == other.allocations_of(a.job).get(id)
                    for id, a in change.allocations.items()
                )
            else:
                keys = (*map(kind.job or kind.key, change.written(kind)), *change.removed(kind))
                same = (ours.get(key) == theirs.get(key) for key in keys)
            if not all(same):
                return False
        return True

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

    @property
    def all_namespaces(self) -> dict[str, Namespace]:
        """By name: those that are declared, and those that exist only as a job names them."""
        names = {"default", *self.namespaces, *(key.namespace for key in self.jobs)}
        return {name: self.namespaces.get(name) or Namespace(name) for name in sorted(names)}

    @property
    def all_pools(self) -> dict[str, NodePool]:
        """By name: those that are declared, built in, or named by a node."""
        names = {"default", ALL_POOLS, *self.pools, *self.nodes.pools}
        return {name: self.pools.get(name) or NodePool(name) for name in sorted(names)}

    def policy_for(self, job: Job) -> Policy:
        return self.policy.in_pool(self.pools.get(job.pool))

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

    @property
    def allocated_usage(self) -> AllocatedUsage:
        return self._latest_usage.of(self._occupancies)

    def emptied(self) -> "Snapshot":
        """The same cluster, with no work in it but its system allocations."""
        empty = Snapshot()
        empty.policy, empty.nodes, empty.used = self.policy, self.nodes, np.zeros_like(self.used)
        for kind in _KEYED:
            if kind not in (RESERVATIONS, WAITING):
                setattr(empty, kind.name, getattr(self, kind.name))
        system_jobs = (key for key, job in self.jobs.items() if job.type == "system")
        kept = (a for key in system_jobs for a in self.allocations_of(key).values() if a.live)
        return empty.apply(Change.of(*kept))

    def with_occupancies(
        self, change: Callable[[NodeOccupancy], NodeOccupancy], was: "Snapshot", done: "Snapshot"
    ) -> "Snapshot":
        """A copy with each occupancy changed, but no amount. `done` is such a copy of `was`."""
        result, differing = copy.copy(self), self._occupancies.differences(was._occupancies)
        changed = {id: change(self._occupancies[id]) for id in differing}
        result._occupancies = done._occupancies.changed(changed)
        result._latest_columns, result._latest_usage = done._latest_columns, done._latest_usage
        return result

    def apply(self, change: Change) -> "Snapshot":
        """The snapshot after exactly that change. `apply_with_effects` adds its consequences."""
        after = copy.copy(self)
        after.policy = change.policy or self.policy
        if change.touches(NODES):
            after.nodes = self.nodes.changed(change.nodes.values(), change.removed_nodes)
        after._put_jobs(change)
        for kind in _KEYED:
            if changed := getattr(change, kind.name):
                setattr(after, kind.name, _updated(getattr(self, kind.name), changed, kind))
        if after.waiting is not self.waiting:
            after.waiting_index = self.waiting_index.changed(self.waiting, change.waiting)
        touched: set[str] = set()
        if change.allocations:
            touched |= after._put_allocations(change.allocations.values())
        after._put_older_versions(self, change)
        if change.reservations:
            touched |= after._put_holds(self, change.reservations.values())
        if after.nodes.row is not self.nodes.row:
            after.used = after.nodes.carried_over(self.used, self.nodes)
            touched |= change.nodes.keys()
        after._recount(touched)
        return after

    def _put_jobs(self, change: Change) -> None:
        purged, jobs = change.purged_jobs, change.jobs.values()
        if purged or jobs:
            self.jobs = _newest(self.jobs, purged, [(job.key, job) for job in jobs])
            stable = [(job.key, job) for job in jobs if job.stable]
            self.stable_jobs = _newest(self.stable_jobs, purged, stable)
        if purged or change.deployments:
            deployments = [(each.job, each) for each in change.deployments.values()]
            self.deployments = _newest(self.deployments, purged, deployments)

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

    def _put_holds(self, before: "Snapshot", reservations: Collection[Reservation]) -> set[str]:
        occupancies: dict[str, NodeOccupancy] = {}
        for reservation in reservations:
            name = reservation.name
            old = before.reservations.get(name)
            for node_id in {hold.node_id for hold in old.holds} if old else ():
                allocations, holds = occupancies.get(node_id) or self._occupancies[node_id]
                kept = tuple(held for held in holds if held.reservation != name)
                occupancies[node_id] = NodeOccupancy(allocations, kept)
            if reservation.finished:
                continue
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
        kinds = [getattr(self, kind.name) for kind in KINDS if kind is not NODES]
        versions = (self.stable_jobs, self.older_versions)
        return self.policy, list(self.nodes), *kinds, *versions, self.used.tolist()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._content() == other._content()


def _updated(held: dict[K, V], changed: Mapping[K, V | None], kind: Kind[K, V]) -> dict[K, V]:
    """`held` with those changes. It is not copied if they only remove what it lacks."""
    if not any(value is not None or key in held for key, value in changed.items()):
        return held
    held = held.copy()
    for key, value in changed.items():
        if value is None or (kind.is_live and not kind.is_live(value)):
            held.pop(key, None)
        else:
            held[key] = value
    return held


def _newest(
    held: dict[JobKey, Versioned], purged: set[JobKey], new: list[tuple[JobKey, Versioned]]
) -> dict[JobKey, Versioned]:
    """Each job's value of the highest version. `held` is not copied if nothing concerns it."""
    if not new and not any(key in held for key in purged):
        return held
    held = held.copy()
    for key in purged:
        held.pop(key, None)
    for key, value in new:
        if value.version >= held.get(key, value).version:
            held[key] = value
    return held
