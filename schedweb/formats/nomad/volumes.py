"""Read Nomad's volume documents, as `GET /v1/volume/TYPE/:id` or `nomad volume status -json ID`
gives them. Secrets, parameters and mount flags are not among the fields that are decoded.
"""

from datetime import datetime

import msgspec

from schedweb.domain.allocation import ENDED
from schedweb.domain.job import JobKey
from schedweb.domain.volume import Capability, Claim, Volume
from schedweb.formats.nomad.node_wire import Topology
from schedweb.formats.nomad.wire import Wire, read_each, seconds

_LIST_FORM = (
    "This is an entry of Nomad's list of volumes, which lacks capabilities and claims. "
    "Save each volume whole, with `nomad volume status -json ID`."
)


class Health(Wire):
    """What both a CSI volume and its entry in the list say of its plugin."""

    Schedulable: bool = True
    ResourceExhausted: datetime | None = None
    ControllerRequired: bool | None = None
    ControllersHealthy: int | None = None
    NodesHealthy: int | None = None

    @property
    def is_schedulable(self) -> bool:
        """Apart from the health of node plugins, which is judged on each node."""
        has_controller = not self.ControllerRequired or bool(self.ControllersHealthy)
        lacks_only_nodes = self.NodesHealthy == 0 and has_controller
        return (self.Schedulable or lacks_only_nodes) and not seconds(self.ResourceExhausted)


class _Capability(Wire):
    AccessMode: str = ""
    AttachmentMode: str = ""


class _Allocation(Wire):
    ID: str
    JobID: str = ""
    Namespace: str = ""
    NodeID: str = ""
    ClientStatus: str = ""


class _Volume(Health, kw_only=True):
    ID: str
    Name: str | None = None
    Namespace: str | None = None
    PluginID: str | None = None
    RequestedCapabilities: list[_Capability] | msgspec.UnsetType | None = msgspec.UNSET
    ModifyIndex: int = 0
    Topologies: list[Topology | None] | None = None
    AccessMode: str | None = None
    ReadAllocs: dict[str, msgspec.Raw] | None = None
    WriteAllocs: dict[str, msgspec.Raw] | None = None
    Allocations: list[_Allocation] | None = None
    NodeID: str | None = None  # only a host volume has this and a state
    State: str | None = None


def volumes_from(documents: list[msgspec.Raw]) -> list[Volume]:
    return read_each(documents, "volume", _Volume, _volume)


def _volume(document: _Volume) -> Volume:
    if document.RequestedCapabilities is msgspec.UNSET:
        raise ValueError(_LIST_FORM)
    return Volume(
        id=document.ID,
        namespace=document.Namespace or "default",
        type="host" if document.NodeID or document.State else "csi",
        name=document.Name or "",
        plugin=document.PluginID or "",
        capabilities=tuple(
            Capability(each.AccessMode, each.AttachmentMode or "file-system")
            for each in document.RequestedCapabilities or ()
        ),
        topologies=tuple(each.Segments or {} for each in document.Topologies or () if each),
        schedulable=document.is_schedulable,
        claims=_claims(document),
        node_id=document.NodeID or "",
        state=document.State or "ready",
        nomad_index=document.ModifyIndex,
    )


def _claims(document: _Volume) -> tuple[Claim, ...]:
    allocations = {each.ID: each for each in document.Allocations or ()}
    writers, mode = document.WriteAllocs or {}, document.AccessMode or ""

    def claim(id: str) -> Claim:
        found = allocations.get(id)
        if found is None:
            return Claim(id, writes=id in writers, access_mode=mode, lingers=True)
        job = JobKey(found.Namespace or document.Namespace or "default", found.JobID)
        return Claim(id, job, found.NodeID, id in writers, mode, found.ClientStatus in ENDED)

    return tuple(map(claim, sorted({*writers, *(document.ReadAllocs or ())})))
