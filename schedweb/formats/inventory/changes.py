"""What importing an inventory would add to a cluster, and what it would change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from schedweb.domain.node import Node
from schedweb.domain.volume import Volume
from schedweb.explain.volume_facts import plugin_text
from schedweb.explain.words import listing
from schedweb.formats.inventory.comparing import Difference, compared
from schedweb.formats.inventory.machine import Inventory, node_id
from schedweb.formats.inventory.stated import updated
from schedweb.formats.inventory.volume_changes import (
    VolumeChange,
    unreachable_notes,
    volume_changes,
)
from schedweb.formats.node_checks import check_reserve
from schedweb.formats.nomad.wire import port_text
from schedweb.formats.problems import Problem, Unreadable
from schedweb.hcl import quote


class NodeChange(NamedTuple):
    node: Node
    differences: tuple[Difference, ...]  # removals first

    @property
    def removes(self) -> bool:
        return any(not difference.after for difference in self.differences)


@dataclass(frozen=True)
class Preview:
    """The nodes and volumes that an import would add, change or leave as they are."""

    added: tuple[Node, ...]
    changed: tuple[NodeChange, ...]  # those that lose something come first
    unchanged: int
    notes: tuple[str, ...]
    volume_changes: tuple[VolumeChange, ...]
    unchanged_volumes: int

    @property
    def volumes(self) -> list[Volume]:
        """What to register."""
        return [change.volume for change in self.volume_changes]

    @property
    def nodes(self) -> list[Node]:
        """What to register."""
        return [*self.added, *(change.node for change in self.changed)]

    @property
    def changed_alike(self) -> list[tuple[tuple[Difference, ...], list[Node]]]:
        """Each list of differences once, with the nodes that have it."""
        groups = defaultdict(list)
        for node, found in self.changed:
            groups[found].append(node)
        return list(groups.items())

    @property
    def added_alike(self) -> list[list[Node]]:
        """The new nodes, by their size and place."""
        groups = defaultdict(list)
        for node in self.added:
            groups[node.cpu, node.memory, node.disk, node.datacenter, node.pool].append(node)
        return list(groups.values())

    @property
    def summary(self) -> str:
        nodes = _tally(len(self.added), len(self.changed), self.unchanged)
        if not self.volume_changes and not self.unchanged_volumes:
            return nodes
        new = sum(change.is_new for change in self.volume_changes)
        volumes = _tally(new, len(self.volume_changes) - new, self.unchanged_volumes)
        return f"{nodes}; volumes: {volumes}"


def _tally(added: int, changed: int, unchanged: int) -> str:
    return f"{added:,} added, {changed:,} changed, {unchanged:,} unchanged"


def preview(
    inventory: Inventory, current: Iterable[Node], volumes: Iterable[Volume] = ()
) -> Preview:
    """A known node or volume changes only in what the file states. Raises Unreadable.

    An import removes neither, and never ends a drain, changes eligibility or revives a down node.
    """
    by_id = {node.id: node for node in current}
    matches = _matches(inventory, by_id)
    new = [node for node in inventory.nodes if node.id not in matches]
    changed, staying_down, problems = [], [], []
    for read in inventory.nodes:
        if known := matches.get(read.id):
            try:
                node = _updated(known, read, inventory)
            except ValueError as error:
                problems.append(Problem(str(error), place=f"node {read.name}"))
                continue
            if node.status == "down" != read.status:
                staying_down.append(node.name)
            if node != known:
                changed.append(NodeChange(node, differences(known, node)))
    if problems:
        raise Unreadable(problems)
    changed.sort(key=lambda change: not change.removes)
    added = tuple(_with_free_id(node, by_id) for node in new)
    notes = (*inventory.notes_on_adding(new), *_notes(staying_down, added, by_id.values()))
    after = (by_id | {node.id: node for node in (*added, *(one.node for one in changed))}).values()
    stored = volume_changes(inventory.volumes, after, volumes)
    notes += tuple(unreachable_notes((change.volume for change in stored), after))
    unchanged, same_volumes = len(matches) - len(changed), len(inventory.volumes) - len(stored)
    return Preview(added, tuple(changed), unchanged, notes, stored, same_volumes)


def differences(known: Node, node: Node) -> tuple[Difference, ...]:
    """Removals come first."""
    found = compared(_facts(known), _facts(node)) or list(_subtle_differences(known, node))
    return tuple(sorted(found, key=lambda difference: bool(difference.after)))


def _matches(inventory: Inventory, by_id: dict[str, Node]) -> dict[str, Node]:
    """The known node for each of the inventory's that has one, by the inventory's id."""
    stated = inventory.stated
    with_ids = (n for n in inventory.nodes if n.id not in stated or stated[n.id].has("id"))
    matches = {node.id: by_id[node.id] for node in with_ids if node.id in by_id}
    if inventory.kind == "json":
        return matches
    by_name = defaultdict(list)
    for node in by_id.values():
        if node.id not in matches:
            by_name[node.name].append(node)
    for node in inventory.nodes:
        if node.id not in matches and (namesakes := by_name.pop(node.name, None)):
            matches[node.id] = _one_of(namesakes, node)
    # A node that was renamed still has the id that came from its first name.
    taken = {known.id for known in matches.values()}
    renamed = (n.id for n in inventory.nodes if n.id in by_id and n.id not in taken)
    return {id: by_id[id] for id in renamed} | matches


def _one_of(namesakes: list[Node], node: Node) -> Node:
    own = namesakes if len(namesakes) == 1 else [one for one in namesakes if one.id == node.id]
    if not own:
        raise Unreadable(
            f"{len(namesakes)} nodes are named {quote(node.name)}, so this could be any of them. "
            "Rename or remove the others, or edit the Nodes page's CSV export, which has their ids."
        )
    return own[0]


def _updated(known: Node, read: Node, inventory: Inventory) -> Node:
    node = read
    if stated := inventory.stated.get(read.id):
        node = updated(known, read, stated)
        if node.offered != known.offered:
            check_reserve(node)
    status = "down" if known.status == "down" else node.status
    return replace(node, id=known.id, status=status, eligible=known.eligible, drain=known.drain)


def _with_free_id(node: Node, by_id: dict[str, Node]) -> Node:
    while node.id in by_id:
        node = replace(node, id=node_id(node.id))
    return node


def _notes(
    staying_down: list[str], added: Sequence[Node], present: Iterable[Node]
) -> Iterator[str]:
    if staying_down:
        names = listing(staying_down, limit=5)
        yield f"An import does not revive a node. Down until marked ready: {names}."
    if shared := sorted({node.name for node in added} & {node.name for node in present}):
        names = listing(shared, limit=5)
        yield f"Added beside a node with the same name and another id: {names}."


def _subtle_differences(known: Node, node: Node) -> Iterator[Difference]:
    """For nodes whose facts read the same, such as two with other device ids."""
    for name in node.__struct_fields__:
        before, after = (msgspec.json.encode(getattr(one, name)).decode() for one in (known, node))
        if getattr(known, name) != getattr(node, name):
            yield Difference(name, before, after)


def _amount(number: int, unit: str) -> str:
    return f"{number:,} {unit}" if number else ""


def _facts(node: Node) -> dict[str, str]:
    return {
        "name": node.name,
        "status": node.status,
        "datacenter": node.datacenter,
        "pool": node.pool,
        "class": node.node_class,
        "cpu": f"{node.cpu:,} MHz",
        "cores": f"{len(node.cores)} of {node.core_mhz:,} MHz",
        "memory": f"{node.memory:,} MB",
        "disk": f"{node.disk:,} MB",
        "reserved cpu": _amount(node.reserved_cpu, "MHz"),
        "reserved memory": _amount(node.reserved_memory, "MB"),
        "reserved disk": _amount(node.reserved_disk, "MB"),
        "reserved ports": port_text(node.reserved_ports),
        "dynamic ports": port_text([node.dynamic_ports]),
        "max_allocs": str(node.max_allocs or ""),
        "network modes": ", ".join(node.network_modes),
        **{
            f"host network {one.network} {one.ip}": (
                f"reserves {port_text(one.reserved_ports) or 'no ports'}"
            )
            for one in node.addresses
        },
        **{f"driver {name}": "healthy" if ok else "unhealthy" for name, ok in node.drivers.items()},
        **{
            f"volume {name}": "read-only" if ro else "writable" for name, ro in node.volumes.items()
        },
        **{f"CSI plugin {name}": plugin_text(one) for name, one in node.csi_plugins.items()},
        **{
            f"device {group.name}": f"{len(group.ids)} healthy, {len(group.unhealthy_ids)} not"
            for group in node.devices
        },
        **{
            f"device {group.name} {key}": value
            for group in node.devices
            for key, value in group.attributes.items()
        },
        **{f"meta.{key}": value or '""' for key, value in node.meta.items()},
        **{f"attr.{key}": value or '""' for key, value in node.attributes.items()},
    }
