"""A cluster's volumes: who holds each, who waits for it, and where it can go."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from schedweb.control import models
from schedweb.control.selectors.rows import row_get
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Group, Job, JobKey, VolumeRequest
from schedweb.domain.node import CsiPlugin, Node
from schedweb.domain.volume import Claim, Volume, VolumeKey, VolumeType
from schedweb.engine import Snapshot, VolumeUse, volume_queries
from schedweb.explain.volume_facts import topologies_text, volume_name


class Holder(NamedTuple):
    claim: Claim
    allocation: Allocation | None  # None if it has ended or been collected
    node: str

    @property
    def name(self) -> str:
        return self.allocation.name if self.allocation else self.claim.allocation_id[:8]


class Place(NamedTuple):
    """Whether one node can mount a volume, whatever room it has."""

    node: Node
    plugin: CsiPlugin | None
    obstacle: str  # empty if it can

    @property
    def is_open(self) -> bool:
        return not self.obstacle and self.node.state == "ready"


@dataclass
class VolumeStatus:
    """A volume as things stand. Each part is worked out when it is first asked for."""

    snapshot: Snapshot
    volume: Volume
    use: VolumeUse  # shared by the volumes of one list

    @classmethod
    def of(cls, snapshot: Snapshot, volume: Volume) -> "VolumeStatus":
        return cls(snapshot, volume, VolumeUse(snapshot))

    @property
    def name(self) -> str:
        return volume_name(self.volume)

    @property
    def node(self) -> Node | None:
        return self.snapshot.nodes.get(self.volume.node_id)

    @property
    def where(self) -> str:
        if self.volume.type == "host":
            return self.node.name if self.node else "a node that has been removed"
        return topologies_text(self.volume) or "any node with its plugin"

    @cached_property
    def is_schedulable(self) -> bool:
        return volume_queries.is_schedulable(self.snapshot, self.volume)

    @property
    def state(self) -> str:
        if self.volume.state != "ready":
            return self.volume.state
        if not self.is_schedulable:
            return "unschedulable"
        return "in use" if self.holders else "free"

    @cached_property
    def holders(self) -> list[Holder]:
        claims = volume_queries.claims_on(self.snapshot, self.volume, self.use)
        return sorted(map(self._holder, claims), key=lambda holder: holder.name)

    @cached_property
    def jobs(self) -> list[JobKey]:
        """Those that ask for it, whether they hold it or not."""
        return volume_queries.jobs_asking_for(self.snapshot, self.volume)

    @cached_property
    def waiting(self) -> list[JobKey]:
        """The jobs that lack an allocation which would mount it, for whatever reason."""
        keys = (key for key in self.snapshot.waiting if key.namespace == self.volume.namespace)
        wanted = self.volume.type, self.volume.source
        return sorted(key for key in keys if wanted in _awaited(self.snapshot, key))

    @cached_property
    def places(self) -> list[Place]:
        """Those that are nearest to being able to mount it come first."""
        nodes, plugin = self.snapshot.nodes, self.volume.plugin
        obstacles = volume_queries.obstacles(self.snapshot, self.volume)
        unusable = "" if self.is_schedulable else f"reaches it, but it is {self.state}"
        places = (
            Place(node, node.csi_plugins.get(plugin), obstacle or unusable)
            for node, obstacle in zip(nodes, obstacles, strict=True)
        )
        return sorted(places, key=lambda p: (not p.is_open, bool(p.obstacle), p.plugin is None))

    @property
    def open_count(self) -> int:
        return sum(place.is_open for place in self.places)

    @property
    def is_last_checked(self) -> bool:
        """Whether the cluster would stop checking CSI volumes without it."""
        csi = [each for each in self.snapshot.volumes.values() if each.type == "csi"]
        return csi == [self.volume] and self.snapshot.policy.volumes == "declared"

    def _holder(self, claim: Claim) -> Holder:
        own = self.snapshot.allocations_of(claim.job) if claim.job else {}
        node = self.snapshot.nodes.get(claim.node_id)
        return Holder(claim, own.get(claim.allocation_id), node.name if node else "")


class Mount(NamedTuple):
    """A group's `volume` block, with the cluster's volumes that it names."""

    group: str
    type: VolumeType
    request: VolumeRequest
    volumes: list[VolumeStatus]
    missing: list[str]  # sources that the cluster has no volume for, not even a static one
    is_checked: bool  # if not, the cluster does not know which volumes of this type exist


class PluginStatus(NamedTuple):
    """A CSI plugin, by the nodes that report it."""

    id: str
    nodes: list[Node]

    @property
    def healthy(self) -> int:
        return sum(node.csi_plugins[self.id].healthy for node in self.nodes)


def volume_get(cluster: models.Cluster, key: VolumeKey) -> models.Volume:
    missing = f'There is no volume "{key.id}" in namespace "{key.namespace}".'
    return row_get(models.Volume, cluster, missing, namespace=key.namespace, volume_id=key.id)


def volume_statuses(
    snapshot: Snapshot, volumes: Iterable[Volume] | None = None
) -> list[VolumeStatus]:
    """Of those volumes in their order, or else of all by name."""
    if volumes is None:
        volumes = sorted(snapshot.volumes.values(), key=lambda v: (v.namespace, v.source, v.id))
    use = VolumeUse(snapshot)
    return [VolumeStatus(snapshot, volume, use) for volume in volumes]


def plugin_statuses(snapshot: Snapshot) -> list[PluginStatus]:
    nodes = defaultdict(list)
    for node in snapshot.nodes:
        for id in node.csi_plugins:
            nodes[id].append(node)
    return [PluginStatus(id, nodes[id]) for id in sorted(nodes)]


def job_mounts(snapshot: Snapshot, job: Job) -> list[Mount]:
    asked = [(group, *pair) for group in job.groups for pair in _requests(group)]
    if not asked:
        return []
    known, static = defaultdict(list), {name for node in snapshot.nodes for name in node.volumes}
    for status in volume_statuses(snapshot):
        known[status.volume.namespace, status.volume.type, status.volume.source].append(status)
    mounts = []
    for group, type, request in asked:
        sources = map(request.source_for, range(group.count if request.per_alloc else 1))
        found = {source: known[job.namespace, type, source] for source in sources}
        absent = [s for s in found if not found[s] and (type == "csi" or s not in static)]
        volumes = [status for statuses in found.values() for status in statuses]
        is_checked = type == "host" or VolumeUse(snapshot).knows_all_csi
        mounts.append(Mount(group.name, type, request, volumes, absent, is_checked))
    return mounts


def allocation_volumes(snapshot: Snapshot, allocation: Allocation) -> list[Volume]:
    use, place = VolumeUse(snapshot), (allocation.node_id, allocation.job.namespace)
    local = (v for v in snapshot.volumes.values() if (v.node_id, v.namespace) == place)
    host = [volume for volume in local if use.host_mounts(allocation, volume.name)]
    return [*(volume for volume, _ in use.csi_mounts(allocation)), *host]


def node_volumes(snapshot: Snapshot, node: Node) -> list[Volume]:
    """Its dynamic host volumes, and the CSI volumes that its allocations mount."""
    use, allocations = VolumeUse(snapshot), snapshot.occupancy(node.id).allocations
    found = [volume for each in allocations for volume, _ in use.csi_mounts(each)]
    found += [v for v in snapshot.volumes.values() if v.node_id == node.id]
    return sorted({volume.key: volume for volume in found}.values(), key=volume_name)


def _requests(group: Group) -> list[tuple[VolumeType, VolumeRequest]]:
    kinds: dict[VolumeType, tuple[VolumeRequest, ...]]
    kinds = {"csi": group.csi_volumes, "host": group.volumes}
    return [(type, request) for type, requests in kinds.items() for request in requests]


def _awaited(snapshot: Snapshot, key: JobKey) -> Iterator[tuple[VolumeType, str]]:
    job = snapshot.jobs.get(key)
    for short in snapshot.waiting[key].groups:
        group = job.group(short.name) if job else None
        for type, request in _requests(group) if group else ():
            for index in (short.index, *short.other_indexes):
                yield type, request.source_for(index)
