"""Volumes and CSI plugins as Nomad's API writes them."""

from collections.abc import Sequence

from schedweb.domain.node import Node
from schedweb.domain.volume import Claim, Volume
from schedweb.formats.nomad.wire import Document


def csi_volume_document(volume: Volume, claims: Sequence[Claim], is_schedulable: bool) -> Document:
    """As in Nomad, it has an access mode only while it is claimed."""
    access = next((claim.access_mode for claim in claims if claim.access_mode), "")
    modes = (one.attachment_mode for one in volume.capabilities if one.access_mode == access)
    topologies = [{"Segments": segments} for segments in volume.topologies]
    writers = {claim.allocation_id: None for claim in claims if claim.writes}
    readers = {claim.allocation_id: None for claim in claims if not claim.writes}
    return _common(volume) | {
        "ExternalID": "",
        "Topologies": topologies,
        "RequestedTopologies": {"Required": topologies} if topologies else None,
        "AccessMode": access,
        "AttachmentMode": next(modes, "file-system") if access else "",
        "Schedulable": is_schedulable,
        "CurrentWriters": len(writers),
        "CurrentReaders": len(readers),
        "WriteAllocs": writers,
        "ReadAllocs": readers,
    }


def host_volume_document(volume: Volume, node: Node | None) -> Document:
    place = {"NodeID": volume.node_id, "NodePool": node.pool if node else ""}
    return _common(volume) | place | {"State": volume.state}


def plugin_health(id: str, nodes: Sequence[Node]) -> Document:
    """`nodes` are those that have the plugin. No controller is modelled."""
    return {
        "ControllerRequired": False,
        "ControllersHealthy": 0,
        "ControllersExpected": 0,
        "NodesHealthy": sum(node.csi_plugins[id].healthy for node in nodes),
        "NodesExpected": len(nodes),
    }


def _common(volume: Volume) -> Document:
    return {
        "ID": volume.id,
        "Name": volume.name,
        "Namespace": volume.namespace,
        "PluginID": volume.plugin,
        "RequestedCapabilities": [
            {"AccessMode": one.access_mode, "AttachmentMode": one.attachment_mode}
            for one in volume.capabilities
        ],
    }
