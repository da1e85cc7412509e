"""Storage that the cluster knows of: CSI volumes and dynamic host volumes.

A static host volume is only a name in its node's `volumes`.
"""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.domain.value import Value

VolumeType = Literal["csi", "host"]

CSI_ACCESS_MODES = (
    "single-node-reader-only",
    "single-node-writer",
    "multi-node-reader-only",
    "multi-node-single-writer",
    "multi-node-multi-writer",
)
HOST_ACCESS_MODES = (
    "single-node-reader-only",
    "single-node-writer",
    "single-node-single-writer",
    "single-node-multi-writer",
)
ATTACHMENT_MODES = ("file-system", "block-device")


class VolumeKey(NamedTuple):
    namespace: str
    id: str


class Capability(Value, frozen=True):
    """One way in which a volume may be mounted."""

    access_mode: str
    attachment_mode: str = "file-system"


class Claim(Value, frozen=True):
    """An allocation's use of a volume."""

    allocation_id: str
    job: JobKey | None = None  # None if the allocation has been collected
    node_id: str = ""
    writes: bool = True
    access_mode: str = ""
    lingers: bool = False  # Nomad had not released it, though the allocation had ended


class StickyClaim(Value, frozen=True):
    """Nomad's note that a group has used a host volume, and must return to it."""

    job: JobKey
    group: str
    allocation_id: str = ""


class Volume(Value, frozen=True):
    """A job asks for a CSI volume by its `id`, and for a host volume by its `name`."""

    id: str
    namespace: str = "default"
    type: VolumeType = "csi"
    name: str = ""
    plugin: str = ""
    capabilities: tuple[Capability, ...] = ()  # none allows any
    nomad_index: int = 0  # the modify index at which it was read
    claims: tuple[Claim, ...] = ()  # Nomad's, or a purged job's; the engine works out the rest

    # Of a CSI volume.
    topologies: tuple[dict[str, str], ...] = ()  # a node needs every segment of one, if any
    schedulable: bool = True  # False if its controller is unhealthy, or its storage is exhausted

    # Of a host volume.
    node_id: str = ""
    state: str = "ready"  # or "pending", "unavailable", "deleted"
    sticky_claims: tuple[StickyClaim, ...] = ()

    @property
    def key(self) -> VolumeKey:
        return VolumeKey(self.namespace, self.id)

    @property
    def source(self) -> str:
        """What a job's `source` calls it."""
        return self.id if self.type == "csi" else self.name

    @property
    def unclaimed(self) -> "Volume":
        """Without what changes whenever an allocation mounts it."""
        return replace(self, claims=(), sticky_claims=(), nomad_index=0)
