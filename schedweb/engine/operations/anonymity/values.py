"""Each kind of state as a reader of some namespaces is given it.

Of other work, only what bears on scheduling is kept, and every name in that is an alias.
"""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation, Resources
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import Group, Job, JobKey, Parameterized, VolumeRequest
from schedweb.domain.namespace import NAMESPACE_NAME, Namespace
from schedweb.domain.node import Node
from schedweb.domain.queue import Waiting
from schedweb.domain.reservation import Hold, Owner, Reservation
from schedweb.domain.volume import Volume
from schedweb.engine.operations.anonymity.aliases import Aliases
from schedweb.engine.state import kinds
from schedweb.engine.state.snapshot import Snapshot

EVICTED = "Preempted by work of higher priority"


class AnonymousValues:
    """Gives the values of one snapshot their aliases. `by_kind` must have every kind."""

    def __init__(self, source: Snapshot, aliases: Aliases) -> None:
        self._source, self._aliases, self._of = source, aliases, aliases.of
        hidden = (v for v in source.volumes.values() if v.namespace not in aliases.scope)
        self.hidden_volumes = frozenset(_stem(v.name) for v in hidden if v.type == "host")
        self.by_kind: dict[kinds.Kind[Any, Any], Callable[[Any], Any]] = {
            kinds.NODES: self.node,
            kinds.JOBS: self.job,
            kinds.ALLOCATIONS: self.allocation,
            kinds.DEPLOYMENTS: self.deployment,
            kinds.RESERVATIONS: self.reservation,
            kinds.WAITING: self.waiting,
            kinds.VOLUMES: self.volume,
            kinds.NAMESPACES: self.namespace,
            kinds.POOLS: lambda pool: pool,
        }

    def key(self, key: JobKey) -> JobKey:
        if key.is_reservation:
            return JobKey.of_reservation(self.reservation_name(key.id))
        return self._aliases.job(key)

    def reservation_name(self, name: str) -> str:
        """A gang's placeholders are its namespace's. Any other reservation is the cluster's."""
        found = self._source.reservations.get(name)
        if found is None or found.gang is None:
            return self._of(name)
        return self.key(found.gang).id if self._aliases.hides(found.gang) else name

    def node(self, node: Node) -> Node:
        """It reports the names of the dynamic volumes that it has."""
        if self.hidden_volumes.isdisjoint(map(_stem, node.dynamic_volumes)):
            return node
        own = {v.id for v in self._source.volumes.values() if v.namespace in self._aliases.scope}
        reported = dict(
            (name, id) if id in own else (self._volume_name(name), self._volume_name(id))
            for name, id in node.dynamic_volumes.items()
        )
        return replace(node, dynamic_volumes=reported)

    def job(self, job: Job) -> Job:
        if not self._aliases.hides(job.key):
            return job
        namespace, id = self.key(job.key)
        return replace(
            job,
            id=id,
            name=id,
            namespace=namespace,
            parent_id=job.parent_id and self._of(job.namespace, job.parent_id),
            groups=tuple(map(self._group, job.groups)),
            parameterized=job.parameterized and Parameterized(),
            meta={},
            source=None,
            document="",
            fingerprint=self._of(job.fingerprint),
            payload=b"",
            idempotency_token="",
        )

    def allocation(self, each: Allocation) -> Allocation:
        of = self._of
        if each.reservation:
            each = replace(
                each, reservation=self.reservation_name(each.reservation), hold_id=of(each.hold_id)
            )
        if not self._aliases.hides(each.job):
            residents = self._source.occupancy(each.node_id).allocations if each.evicted_by else ()
            evictor = next((a for a in residents if a.id == each.evicted_by), None)
            return each if evictor and not self._aliases.hides(evictor.job) else no_evictor(each)
        return replace(
            each,
            id=of(each.id),
            job=self.key(each.job),
            group=of(each.group),
            fingerprint=of(each.fingerprint),
            resources=self._resources(each.resources),
            reason=EVICTED if each.evicted_by else each.reason,
            **{name: of(getattr(each, name)) for name in _IDS},
        )

    def deployment(self, each: Deployment) -> Deployment:
        if not self._aliases.hides(each.job):
            return each
        groups = {self._of(name): progress for name, progress in each.groups.items()}
        return replace(each, id=self._of(each.id), job=self.key(each.job), groups=groups, reason="")

    def reservation(self, each: Reservation) -> Reservation:
        """Owners that have aliases are listed one by one, since their globs no longer match."""
        jobs = (job for job in self._source.jobs.values() if self._aliases.hides(job.key))
        owning = (self.key(job.key) for job in jobs if each.is_owned_by(job))
        return replace(
            each,
            name=self.reservation_name(each.name),
            gang=each.gang and self.key(each.gang),
            owners=(
                *map(self._owner, each.owners),
                *(Owner(key.id, key.namespace) for key in owning),
            ),
            holds=tuple(map(self.hold, each.holds)),
        )

    def _owner(self, owner: Owner) -> Owner:
        """One of another namespace matches no job now, but still says whose quota is used."""
        is_hidden = (
            NAMESPACE_NAME.fullmatch(owner.namespace) and owner.namespace not in self._aliases.scope
        )
        return Owner("", self._of(owner.namespace)) if is_hidden else owner

    def hold(self, hold: Hold) -> Hold:
        return replace(hold, id=self._of(hold.id), resources=self._resources(hold.resources))

    def waiting(self, each: Waiting) -> Waiting:
        if not self._aliases.hides(each.job):
            return each
        name = str if each.job.is_reservation else self._of
        refusal = each.refusal and replace(
            each.refusal,
            fingerprint=self._of(each.refusal.fingerprint),
            reasons={name(group): "not shown" for group in each.refusal.reasons},
        )
        return replace(
            each,
            job=self.key(each.job),
            evaluation_id=self._of(each.evaluation_id),
            groups=tuple(replace(group, name=name(group.name)) for group in each.groups),
            refusal=refusal,
        )

    def volume(self, volume: Volume) -> Volume:
        if volume.namespace in self._aliases.scope:
            return volume
        of, name = self._of, self._volume_name
        return replace(
            volume,
            id=name(volume.id),
            name=name(volume.name),
            namespace=of(volume.namespace),
            claims=tuple(
                replace(c, allocation_id=of(c.allocation_id), job=c.job and self.key(c.job))
                for c in volume.claims
            ),
            sticky_claims=tuple(
                replace(
                    c, allocation_id=of(c.allocation_id), job=self.key(c.job), group=of(c.group)
                )
                for c in volume.sticky_claims
            ),
        )

    def namespace(self, each: Namespace) -> Namespace:
        if each.name in self._aliases.scope:
            return each
        name, quota = self._of(each.name), self._of(each.nomad_quota)
        return replace(each, name=name, description="", meta={}, nomad_quota=quota)

    def _group(self, group: Group) -> Group:
        of = self._of

        def request(each: VolumeRequest, is_hidden: bool) -> VolumeRequest:
            source = self._volume_name(each.source) if is_hidden else each.source
            return replace(each, name=of(each.name), source=source)

        return replace(
            group,
            name=of(group.name),
            fingerprint=of(group.fingerprint),
            tasks=tuple(replace(task, name=of(task.name)) for task in group.tasks),
            ports=tuple(replace(port, label=of(port.label)) for port in group.ports),
            # A static host volume is the node's, and must keep the name that the node gives it.
            volumes=tuple(
                request(v, _stem(v.source) in self.hidden_volumes) for v in group.volumes
            ),
            csi_volumes=tuple(request(each, True) for each in group.csi_volumes),
        )

    def _resources(self, held: Resources) -> Resources:
        return replace(
            held,
            tasks=tuple(replace(task, name=self._of(task.name)) for task in held.tasks),
            ports=tuple(replace(port, label=self._of(port.label)) for port in held.ports),
        )

    def _volume_name(self, name: str) -> str:
        """`per_alloc` adds an index to the name, so that part stays."""
        stem, bracket, index = name.partition("[")
        is_index = index.removesuffix("]").isdigit()
        return self._of(stem) + bracket + index if is_index else self._of(name)


_IDS = ("evaluation_id", "previous_id", "next_id", "deployment_id", "evicted_by", "evicted_in")


def no_evictor(victim: Allocation) -> Allocation:
    """For the reader's own allocation, if the one that evicted it may not be theirs."""
    if not victim.evicted_by:
        return victim
    return replace(victim, evicted_by="", evicted_in="", reason=EVICTED)


def _stem(name: str) -> str:
    return name.partition("[")[0]
