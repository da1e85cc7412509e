"""A volume's and a CSI plugin's values in words."""

from collections.abc import Mapping

from schedweb.domain.node import CsiPlugin
from schedweb.domain.volume import Volume
from schedweb.explain.words import count


def volume_name(volume: Volume) -> str:
    """With its namespace, unless that is the default."""
    return volume.source if volume.namespace == "default" else f"{volume.namespace}/{volume.source}"


def segments_text(segments: Mapping[str, str]) -> str:
    return ", ".join(f"{key} {value}" for key, value in sorted(segments.items()))


def topologies_text(volume: Volume) -> str:
    """`zone a or zone b`. It is empty if any node with the plugin will do."""
    return " or ".join(map(segments_text, volume.topologies))


def capabilities_text(volume: Volume) -> str:
    return ", ".join(f"{one.access_mode} ({one.attachment_mode})" for one in volume.capabilities)


def plugin_text(plugin: CsiPlugin) -> str:
    """`healthy, zone a, at most 25 volumes`."""
    limit = "" if plugin.max_volumes is None else f"at most {count(plugin.max_volumes, 'volume')}"
    parts = ("healthy" if plugin.healthy else "unhealthy", segments_text(plugin.topology), limit)
    return ", ".join(filter(None, parts))
