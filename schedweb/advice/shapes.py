"""Describing nodes to add: as copies of an existing one, or by their size."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import count
from typing import Annotated

from msgspec.structs import replace

from schedweb.advice.parameters import Input
from schedweb.advice.selection import nodes_named
from schedweb.domain.errors import Refused
from schedweb.domain.job import MAX_AMOUNT
from schedweb.domain.node import MAX_CORES, CsiPlugin, DeviceGroup, Node
from schedweb.domain.value import Value
from schedweb.engine import Snapshot
from schedweb.explain import words
from schedweb.explain.words import listing, size, speed
from schedweb.formats.inventory.machine import Machine, node_id
from schedweb.formats.inventory.quantities import SIZE, SPEED
from schedweb.hcl import quote

MAX_ADDED = 10_000
MAX_GPUS = 64


class Shape(Value, frozen=True, kw_only=True):
    """Give `like`, or `cpu` and `memory`. The rest takes the place of what that node has."""

    like: Annotated[
        str, Input(description="A node's name or id.", label="Like the node", suggest="nodes")
    ] = ""
    cpu: Annotated[
        int | None,
        Input(
            label="CPU", limits=(1, MAX_AMOUNT), scale=SPEED, is_capacity=True, cores_field="cores"
        ),
    ] = None
    cores: Annotated[int | None, Input(limits=(1, MAX_CORES))] = None
    memory: Annotated[int | None, Input(limits=(1, MAX_AMOUNT), scale=SIZE, is_capacity=True)] = (
        None
    )
    disk: Annotated[int | None, Input(limits=(0, MAX_AMOUNT), scale=SIZE)] = None
    gpus: Annotated[int | None, Input(label="GPUs", limits=(0, MAX_GPUS))] = None
    datacenter: Annotated[str | None, Input(suggest="datacenters")] = None
    pool: Annotated[str | None, Input(suggest="pools")] = None
    node_class: Annotated[str | None, Input(label="Class", suggest="classes", allow_blank=True)] = (
        None
    )
    meta: Annotated[
        dict[str, str], Input(hint="One per line, such as rack = r9.", prefix="meta")
    ] = {}
    attributes: Annotated[
        dict[str, str], Input(hint="One per line, such as kernel.name = linux.", prefix="attr")
    ] = {}

    def which(self) -> str:
        """Complete "2 nodes ...": `like east-04`, `of 16 GHz and 64 GiB in west`."""
        sizes = [speed(self.cpu)] if self.cpu else []
        sizes += [words.count(self.cores, "core")] if self.cores else []
        sizes += [size(self.memory)] if self.memory else []
        sizes += [f"{self.gpus} GPU"] if self.gpus else []
        parts = {
            "like": self.like,
            "with" if self.like else "of": listing(sizes),
            "in": self.datacenter,
        }
        return " ".join(f"{word} {text}" for word, text in parts.items() if text)


def prototype(snapshot: Snapshot, shape: Shape) -> Node:
    """The node to make copies of."""
    if any(
        not 0 <= (amount or 0) <= MAX_AMOUNT for amount in (shape.cpu, shape.memory, shape.disk)
    ):
        raise Refused(f"A node's cpu, memory and disk are from 0 to {MAX_AMOUNT:,}.")
    if shape.like:
        node, *namesakes = nodes_named(snapshot, [shape.like])
        if namesakes:
            ids = listing([each.id for each in (node, *namesakes)], limit=5, joint="or")
            raise Refused(f"Several nodes are named {quote(shape.like)}. Give the id: {ids}.")
        node = node.resized(shape.cpu or node.cpu, shape.memory or node.memory, shape.cores)
    elif shape.cpu and shape.memory:
        node = Machine("node", shape.cpu, shape.memory, cores=shape.cores).node()
    else:
        raise Refused("Say which node the new ones are like, or give their cpu and memory.")
    plain = ("cpu", "memory", "disk", "datacenter", "pool", "node_class")
    given = {name: value for name in plain if (value := getattr(shape, name)) is not None}
    return replace(
        node,
        **given,
        meta=node.meta | shape.meta,
        attributes=node.attributes | shape.attributes,
        devices=node.devices if shape.gpus is None else _with_gpus(node, shape.gpus),
    )


def copies(snapshot: Snapshot, model: Node, number: int) -> list[Node]:
    """Ready, empty nodes like that one, named `new-1` and so on. Register them to add them."""
    return copies_of(snapshot, [model] * min(number, MAX_ADDED + 1))


def copies_of(snapshot: Snapshot, models: Sequence[Node]) -> list[Node]:
    """As `copies`, with one of each."""
    if len(models) > MAX_ADDED:
        raise Refused(f"At most {MAX_ADDED:,} nodes can be added at once.")
    taken = set(snapshot.nodes.column("${node.unique.name}").values)
    names = (f"new-{serial}" for serial in count(1))
    free = (name for name in names if name not in taken and not snapshot.nodes.get(node_id(name)))
    return [
        replace(
            model,
            id=node_id(name),
            name=name,
            attributes=_made_unique(model.attributes, name),
            meta=_made_unique(model.meta, name),
            dynamic_volumes={},
            csi_plugins=_plugins_of_copy(model, name),
            status="ready",
            eligible=True,
            drain=None,
        )
        for model, name in zip(models, free, strict=False)
    ]


def existing_shapes(nodes: Iterable[Node]) -> list[list[Node]]:
    """Those nodes, grouped by size, devices, place, class and CSI plugins. The commonest first."""
    groups: dict[Hashable, list[Node]] = defaultdict(list)
    for node in nodes:
        devices = tuple((group.name, len(group.ids)) for group in node.devices)
        zones = tuple((id, *each.topology.items()) for id, each in node.csi_plugins.items())
        where = node.datacenter, node.pool, node.node_class, zones
        groups[node.cpu, node.memory, node.disk, devices, where].append(node)
    return sorted(groups.values(), key=len, reverse=True)


def _with_gpus(node: Node, number: int) -> tuple[DeviceGroup, ...]:
    if not 0 <= number <= MAX_GPUS:
        raise Refused(f"A node has from 0 to {MAX_GPUS} GPUs.")
    others = tuple(group for group in node.devices if group.type != "gpu")
    usual = DeviceGroup("nvidia", "gpu", "gpu", ())
    model = next((group for group in node.devices if group.type == "gpu"), usual)
    gpus = replace(model, ids=tuple(f"gpu-{n}" for n in range(number)), unhealthy_ids=())
    return (*others, gpus) if number else others


def _plugins_of_copy(model: Node, name: str) -> dict[str, CsiPlugin]:
    """A topology segment that names the machine itself names the copy, which lacks its disks."""
    own = {model.id, model.name, model.attributes.get("unique.hostname")}
    return {
        id: replace(
            plugin, topology={k: name if v in own else v for k, v in plugin.topology.items()}
        )
        for id, plugin in model.csi_plugins.items()
    }


def _made_unique(values: dict[str, str], name: str) -> dict[str, str]:
    return {key: name if key.startswith("unique.") else value for key, value in values.items()}
