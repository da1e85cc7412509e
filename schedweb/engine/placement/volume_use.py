"""Which volume a request means, and which allocations use each volume."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Group, JobKey, VolumeRequest
from schedweb.domain.volume import Claim, Volume, VolumeKey
from schedweb.engine.state.arrays import Ints, Labels
from schedweb.engine.state.occupancy import NodeOccupancy
from schedweb.engine.state.snapshot import Snapshot


class VolumeUse:
    """Look-ups in one snapshot's volumes. Each index is built when it is first needed."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.host_access: dict[tuple[VolumeRequest, str], Labels] = {}  # the volume rule's columns
        # The limit rule's counts, with the occupancies that they were last brought up to.
        self.plugin_counts: dict[Hashable, tuple[Ints, dict[int, NodeOccupancy]]] = {}

    def csi(self, namespace: str, source: str) -> Volume | None:
        volume = self._snapshot.volumes.get(VolumeKey(namespace, source))
        return volume if volume and volume.type == "csi" else None

    @cached_property
    def knows_all_csi(self) -> bool:
        """Whether a CSI volume that is not here does not exist."""
        if self._snapshot.policy.volumes == "declared":
            return any(volume.type == "csi" for volume in self._snapshot.volumes.values())
        return self._snapshot.policy.volumes == "read"

    @cached_property
    def dynamic(self) -> dict[str, list[Volume]]:
        """The dynamic host volumes by name, in every namespace."""
        by_name = defaultdict(list)
        for volume in self._snapshot.volumes.values():
            if volume.type == "host":
                by_name[volume.name].append(volume)
        return dict(by_name)

    def group_of(self, allocation: Allocation) -> Group | None:
        """As in the version that it runs, or the newest if that one is not known."""
        snapshot, key = self._snapshot, allocation.job
        job = snapshot.job_version(key, allocation.version) or snapshot.jobs.get(key)
        return job.group(allocation.group) if job else None

    def csi_mounts(self, allocation: Allocation) -> Iterator[tuple[Volume, VolumeRequest]]:
        group = self.group_of(allocation)
        for request in group.csi_volumes if group else ():
            if volume := self.csi(allocation.job.namespace, request.source_for(allocation.index)):
                yield volume, request

    def host_mounts(self, allocation: Allocation, name: str) -> list[VolumeRequest]:
        of_purged_job = [
            VolumeRequest(name, name, read_only=not claim.writes, access_mode=claim.access_mode)
            for volume in self.dynamic.get(name, ())
            for claim in volume.claims
            if claim.allocation_id == allocation.id
        ]
        group = self.group_of(allocation)
        requests = group.volumes if group else ()
        return of_purged_job or [r for r in requests if r.source_for(allocation.index) == name]

    def claims_on(self, volume: Volume) -> list[Claim]:
        """Who runs with it. For a mirror's CSI volume, Nomad says who holds it."""
        if volume.type == "host":
            return [
                Claim(each.id, each.job, each.node_id, not request.read_only, request.access_mode)
                for each in self._snapshot.occupancy(volume.node_id).allocations
                if each.job.namespace == volume.namespace
                for request in self.host_mounts(each, volume.name)
            ]
        if self._snapshot.policy.mode == "mirror":
            return list(volume.claims)
        claims = {claim.allocation_id: claim for claim in volume.claims if self._holds(claim)}
        for claim in self._claims_of_allocations.get(volume.key, ()):
            claims.setdefault(claim.allocation_id, claim)
        return list(claims.values())

    def with_claims_of(self, job: JobKey) -> Iterator[Volume]:
        """The volumes that a job holds, with its claims stored so that they outlast its purge."""
        for volume in self._snapshot.volumes.values():
            claims = self.claims_on(volume) if volume.namespace == job.namespace else []
            if any(claim.job == job for claim in claims):
                kept = (claim for claim in claims if claim.job == job or claim in volume.claims)
                yield replace(volume, claims=tuple(kept))

    def _holds(self, claim: Claim) -> bool:
        if claim.lingers or claim.job is None:
            return True
        allocation = self._snapshot.allocations_of(claim.job).get(claim.allocation_id)
        return allocation is not None and not allocation.ended

    @cached_property
    def mounted(self) -> dict[str, set[VolumeKey]]:
        """By node id, the CSI volumes that count toward its plugins' limits."""
        by_node = defaultdict(set)
        for key, claims in self._claims_of_allocations.items():
            for claim in claims:
                by_node[claim.node_id].add(key)
        for volume in self._snapshot.volumes.values():
            for claim in volume.claims if volume.type == "csi" else ():
                if not claim.lingers and claim.job and self._holds(claim):  # its job may be purged
                    by_node[claim.node_id].add(volume.key)
        for node_id, key in self._left_behind() if self._snapshot.policy.server else ():
            by_node[node_id].add(key)
        return dict(by_node)

    def _left_behind(self) -> Iterator[tuple[str, VolumeKey]]:
        """Nomad counts an allocation that ended by itself, until it is replaced or collected.

        It overlooks `per_alloc` volumes.
        """
        for each in self._allocations_of_users:
            if is_left_behind(each):
                for volume, request in self.csi_mounts(each):
                    if not request.per_alloc:
                        yield each.node_id, volume.key

    @cached_property
    def _allocations_of_users(self) -> list[Allocation]:
        snapshot = self._snapshot
        users = [key for key, job in snapshot.jobs.items() if asks_for_csi(job.groups)]
        keys = dict.fromkeys((*users, *snapshot.older_versions))
        return [each for key in keys for each in snapshot.allocations_of(key).values()]

    @cached_property
    def _claims_of_allocations(self) -> dict[VolumeKey, list[Claim]]:
        claims = defaultdict(list)
        for each in self._allocations_of_users:
            for volume, request in () if each.ended else self.csi_mounts(each):
                writes = not request.read_only
                claim = Claim(each.id, each.job, each.node_id, writes, request.access_mode)
                claims[volume.key].append(claim)
        return dict(claims)


def is_left_behind(allocation: Allocation) -> bool:
    """Whether it ended by itself, and Nomad would still have it as wanted."""
    return allocation.ended and allocation.desired == "run" and allocation.is_current


def is_exclusive(request: VolumeRequest) -> bool:
    """Whether no two allocations can mount a CSI volume in that way at once."""
    has_one_writer = request.access_mode == "multi-node-single-writer" and not request.read_only
    return has_one_writer or request.access_mode.startswith("single-node")


def asks_for_csi(groups: tuple[Group, ...]) -> bool:
    return any(group.csi_volumes for group in groups)
