"""Which volume a request means, and which allocations use each volume."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Group, VolumeRequest
from schedweb.domain.volume import Claim, Volume, VolumeKey
from schedweb.engine.state.arrays import Labels
from schedweb.engine.state.snapshot import Snapshot


class VolumeUse:
    """Look-ups in one snapshot's volumes. Each index is built when it is first needed."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.host_access: dict[tuple[VolumeRequest, str], Labels] = {}  # the volume rule's columns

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
        group = self.group_of(allocation)
        requests = group.volumes if group else ()
        return [each for each in requests if each.source_for(allocation.index) == name]

    def claims_on(self, volume: Volume) -> list[Claim]:
        """Who holds a CSI volume. On a mirror that is what Nomad says; elsewhere, who runs."""
        if self._snapshot.policy.mode == "mirror":
            return list(volume.claims)
        claims = {claim.allocation_id: claim for claim in volume.claims if self._holds(claim)}
        for claim in self._claims_of_allocations.get(volume.key, ()):
            claims.setdefault(claim.allocation_id, claim)
        return list(claims.values())

    def _holds(self, claim: Claim) -> bool:
        if claim.lingers or claim.job is None:
            return True
        allocation = self._snapshot.allocations_of(claim.job).get(claim.allocation_id)
        return allocation is not None and not allocation.ended

    @cached_property
    def mounted(self) -> dict[str, set[VolumeKey]]:
        """By node id, the CSI volumes that its allocations use."""
        by_node = defaultdict(set)
        for key, claims in self._claims_of_allocations.items():
            for claim in claims:
                by_node[claim.node_id].add(key)
        return dict(by_node)

    @cached_property
    def _claims_of_allocations(self) -> dict[VolumeKey, list[Claim]]:
        snapshot, claims = self._snapshot, defaultdict(list)
        users = [key for key, job in snapshot.jobs.items() if asks_for_csi(job.groups)]
        for key in dict.fromkeys((*users, *snapshot.older_versions)):
            for each in snapshot.allocations_of(key).values():
                for volume, request in () if each.ended else self.csi_mounts(each):
                    writes = not request.read_only
                    claim = Claim(each.id, key, each.node_id, writes, request.access_mode)
                    claims[volume.key].append(claim)
        return dict(claims)


def is_exclusive(request: VolumeRequest) -> bool:
    """Whether no two allocations can mount a CSI volume in that way at once."""
    has_one_writer = request.access_mode == "multi-node-single-writer" and not request.read_only
    return has_one_writer or request.access_mode.startswith("single-node")


def asks_for_csi(groups: tuple[Group, ...]) -> bool:
    return any(group.csi_volumes for group in groups)
