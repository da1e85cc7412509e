"""What importing an inventory would do to a cluster's volumes."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.domain.node import Node
from schedweb.domain.volume import Volume
from schedweb.explain.volume_facts import capabilities_text, topologies_text, volume_name
from schedweb.explain.words import listing
from schedweb.formats.inventory.comparing import Difference, compared
from schedweb.formats.inventory.volumes import DeclaredVolume
from schedweb.formats.problems import Problem, Unreadable
from schedweb.hcl import did_you_mean, quote


class VolumeChange(NamedTuple):
    volume: Volume
    node: str  # the name of a host volume's node
    is_new: bool
    differences: tuple[Difference, ...]  # for a new one, all that it has

    @property
    def title(self) -> str:
        return volume_name(self.volume) + (f" on {self.node}" if self.node else "")

    @property
    def text(self) -> str:
        """What a new volume is, or how a known one changes."""
        if self.is_new:
            return "; ".join(f"{field} {after}" for field, _, after in self.differences)
        return "; ".join(map(str, self.differences))


def volume_changes(
    declared: Sequence[DeclaredVolume], nodes: Iterable[Node], current: Iterable[Volume]
) -> tuple[VolumeChange, ...]:
    """The volumes to add or change, given the nodes after the import. Raises Unreadable."""
    by_name = defaultdict(list)
    for each in nodes:
        for name in {each.name, each.id}:
            by_name[name].append(each)
    known = {_identity(volume): volume for volume in current}
    changes, seen = [], set()
    problems: dict[int, Problem] = {}  # one for each block, whatever its count
    for one in declared:
        if one.line in problems:
            continue
        try:
            node = _node_of(one, by_name) if one.named.type == "host" else None
            named = one.named if node is None else _on_node(one.named, node)
            if (identity := _identity(named)) in seen:
                raise ValueError(f"The volume {quote(named.source)} is declared twice.")
            seen.add(identity)
            before = known.get(identity)
            volume = _checked(replace(before or named, **one.stated), named.namespace)
        except ValueError as error:
            problems[one.line] = Problem(str(error), one.line)
            continue
        if found := compared(_facts(before) if before else {}, _facts(volume)):
            changes.append(
                VolumeChange(volume, node.name if node else "", not before, tuple(found))
            )
    if problems:
        raise Unreadable(list(problems.values()))
    return tuple(changes)


def unreachable_notes(volumes: Iterable[Volume], nodes: Iterable[Node]) -> Iterator[str]:
    """A plugin or a topology that no node has is likely a typo."""
    places = defaultdict(set)
    for node in nodes:
        for name, plugin in node.csi_plugins.items():
            places[name].add(frozenset(plugin.topology.items()))
    lacking = defaultdict(list)
    for volume in (each for each in volumes if each.type == "csi"):
        wanted = [segments.items() for segments in volume.topologies or ({},)]
        if volume.plugin not in places:
            lacking[f"plugin {volume.plugin}"].append(volume_name(volume))
        elif not any(one <= place for one in wanted for place in places[volume.plugin]):
            where = f"plugin {volume.plugin} in {topologies_text(volume)}"
            lacking[where].append(volume_name(volume))
    for what, names in lacking.items():
        yield f"No node has {what}, so nothing can mount {listing(names, limit=5)}."


def _identity(volume: Volume) -> tuple[str, str, str]:
    """A node has one host volume of each name, whatever its namespace."""
    return volume.type, volume.node_id or volume.namespace, volume.source


def _node_of(declared: DeclaredVolume, by_name: dict[str, list[Node]]) -> Node:
    name, found = quote(declared.node), by_name.get(declared.node, [])
    if not found:
        close = did_you_mean(declared.node, by_name)
        raise ValueError(
            f"There is no node {name}." + (f" Did you mean {quote(close)}?" if close else "")
        )
    if len(found) > 1:
        raise ValueError(f"{len(found)} nodes are named {name}. Give the id of one.")
    return found[0]


def _on_node(volume: Volume, node: Node) -> Volume:
    if volume.name in node.volumes:
        raise ValueError(f"{node.name} already has a static host volume {quote(volume.name)}.")
    id = uuid.uuid5(uuid.NAMESPACE_DNS, f"{node.id}/{volume.name}")
    return replace(volume, id=str(id), node_id=node.id)


def _checked(volume: Volume, namespace: str) -> Volume:
    if volume.namespace != namespace:
        raise ValueError(
            f"That node already has a volume {quote(volume.name)}, in namespace {volume.namespace}."
        )
    if volume.type == "csi" and not volume.plugin:
        raise ValueError("A new CSI volume needs its plugin_id.")
    return volume


def _facts(volume: Volume) -> dict[str, str]:
    return {
        "type": volume.type,
        "plugin": volume.plugin,
        "topology": topologies_text(volume),
        "capabilities": capabilities_text(volume),
        "schedulable": str(volume.schedulable).lower() if volume.type == "csi" else "",
        "state": volume.state if volume.type == "host" else "",
    }
