"""What importing an inventory would add to a cluster, and what it would change."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.domain.node import Node
from schedweb.formats.inventory.machine import Inventory
from schedweb.formats.nomad.wire import port_text


class Difference(NamedTuple):
    """A fact about a node, as text. It is empty where the node does not have it."""

    field: str
    before: str
    after: str


class NodeChange(NamedTuple):
    node: Node
    differences: tuple[Difference, ...]


@dataclass(frozen=True, slots=True)
class Preview:
    added: tuple[Node, ...]
    changed: tuple[NodeChange, ...]
    unchanged: int
    notes: tuple[str, ...]

    @property
    def nodes(self) -> list[Node]:
        """What to register."""
        return [*self.added, *(change.node for change in self.changed)]

    @property
    def summary(self) -> str:
        added, changed = len(self.added), len(self.changed)
        return f"{added:,} added, {changed:,} changed, {self.unchanged:,} unchanged"


def preview(inventory: Inventory, current: Iterable[Node]) -> Preview:
    """An import never removes a node, and a known one keeps its drain and eligibility."""
    by_id = {node.id: node for node in current}
    uses = Counter(node.name for node in by_id.values())
    by_name = {node.name: node for node in by_id.values() if uses[node.name] == 1}
    added, changed = [], []
    for node in inventory.nodes:
        known = by_id.get(node.id)
        if not known and inventory.kind != "json":  # only JSON gives ids of its own
            known = by_name.get(node.name)
        if not known:
            added.append(node)
            continue
        status = known.status if inventory.kind == "csv" else node.status
        updated = replace(
            node, id=known.id, status=status, eligible=known.eligible, drain=known.drain
        )
        if updated != known:
            changed.append(NodeChange(updated, tuple(_differences(known, updated))))
    unchanged = len(inventory.nodes) - len(added) - len(changed)
    return Preview(tuple(added), tuple(changed), unchanged, inventory.notes)


def _differences(known: Node, updated: Node) -> Iterator[Difference]:
    before, after = _facts(known), _facts(updated)
    for field in after | before:
        if before.get(field) != after.get(field):
            yield Difference(field, before.get(field, ""), after.get(field, ""))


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
        "reserved cpu": f"{node.reserved_cpu:,} MHz",
        "reserved memory": f"{node.reserved_memory:,} MB",
        "reserved disk": f"{node.reserved_disk:,} MB",
        "reserved ports": port_text(node.reserved_ports),
        "dynamic ports": port_text([node.dynamic_ports]),
        "max_allocs": str(node.max_allocs or ""),
        "network modes": ", ".join(node.network_modes),
        "host networks": ", ".join(
            f"{one.network} {one.ip} {port_text(one.reserved_ports)}".strip()
            for one in node.addresses
        ),
        **{f"driver {name}": "healthy" if ok else "unhealthy" for name, ok in node.drivers.items()},
        **{
            f"volume {name}": "read-only" if ro else "writable" for name, ro in node.volumes.items()
        },
        **{
            f"device {group.name}": f"{len(group.ids)} healthy, {len(group.unhealthy_ids)} not"
            for group in node.devices
        },
        **{
            f"device {group.name} {key}": value
            for group in node.devices
            for key, value in group.attributes.items()
        },
        **{f"meta.{key}": value for key, value in node.meta.items()},
        **{f"attr.{key}": value for key, value in node.attributes.items()},
    }
