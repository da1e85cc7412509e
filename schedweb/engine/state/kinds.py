"""The kinds of cluster state. Changes, snapshots, timers and the export folder loop over `KINDS`.

To add a kind, declare it here and give it a table in `control/store/tables.py`.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import Job, JobKey
from schedweb.domain.namespace import Namespace, NodePool
from schedweb.domain.node import Node
from schedweb.domain.queue import SWEEP_INTERVAL, Waiting
from schedweb.domain.reservation import Reservation
from schedweb.domain.value import Value
from schedweb.domain.volume import Volume, VolumeKey

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Value)


@dataclass(frozen=True, slots=True, eq=False)
class Kind(Generic[K, V]):
    """One kind of value that a cluster holds, and what the engine must know to keep it."""

    name: str  # of its attribute in `Change` and `Snapshot`, and of its list in an export
    type: type[V]
    key: Callable[[V], K]
    # Whether a value can still bear on a decision. Snapshots leave out the others.
    is_live: Callable[[V], bool] | None = None
    # The times at which a value needs attention.
    timers: Callable[[V], Iterable[float | None]] | None = None
    # What a value becomes at such a time; None removes it. A timer that changes more than its own
    # value is handled in `lifecycle/timers.py` instead.
    when_due: Callable[[V, float], V | None] | None = None
    # Set if a snapshot keeps only the newest value of each job, and purging the job removes all.
    job: Callable[[V], JobKey] | None = None
    # The set in `Change` that names what is removed. Without one, None under a key removes it.
    removals: str = ""
    removable: bool = True  # False if its values end, and stay until they are pruned

    def times(self, value: V) -> list[float]:
        return [time for time in self.timers(value) if time is not None] if self.timers else []

    def is_due(self, value: V, now: float) -> bool:
        return any(time <= now for time in self.times(value))


NODES: Kind[str, Node] = Kind(
    "nodes",
    Node,
    key=lambda node: node.id,
    timers=lambda node: [node.drain.deadline if node.drain else None, node.lost_at],
    removals="removed_nodes",
)
JOBS: Kind[tuple[JobKey, int], Job] = Kind(
    "jobs",
    Job,
    key=lambda job: (job.key, job.version),
    timers=lambda job: [job.next_launch],
    job=lambda job: job.key,
    removals="purged_jobs",
)
ALLOCATIONS: Kind[str, Allocation] = Kind(
    "allocations",
    Allocation,
    key=lambda allocation: allocation.id,
    is_live=lambda allocation: not allocation.is_history,
    removable=False,
)
DEPLOYMENTS: Kind[str, Deployment] = Kind(
    "deployments",
    Deployment,
    key=lambda deployment: deployment.id,
    timers=lambda d: [group.deadline for group in d.groups.values() if d.status == "running"],
    job=lambda deployment: deployment.job,
    removals="purged_jobs",
)
RESERVATIONS: Kind[str, Reservation] = Kind(
    "reservations",
    Reservation,
    key=lambda reservation: reservation.name,
    is_live=lambda reservation: not reservation.finished,
    timers=lambda r: [] if r.finished or r.gang else [r.expires_at],
    removable=False,
)
WAITING: Kind[JobKey, Waiting] = Kind(
    "waiting",
    Waiting,
    key=lambda entry: entry.job,
    timers=lambda entry: [entry.tried_at + SWEEP_INTERVAL, entry.gang_deadline],
)
VOLUMES: Kind[VolumeKey, Volume] = Kind("volumes", Volume, key=lambda volume: volume.key)
NAMESPACES: Kind[str, Namespace] = Kind("namespaces", Namespace, key=lambda each: each.name)
POOLS: Kind[str, NodePool] = Kind("pools", NodePool, key=lambda pool: pool.name)

# A kind comes after the kinds that it refers to.
KINDS: tuple[Kind[Any, Any], ...] = (
    NODES,
    JOBS,
    ALLOCATIONS,
    DEPLOYMENTS,
    RESERVATIONS,
    WAITING,
    VOLUMES,
    NAMESPACES,
    POOLS,
)
