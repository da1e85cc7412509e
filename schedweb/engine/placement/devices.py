"""Matching device requests to the device groups of all nodes at once."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from schedweb.domain.job import Affinity, Constraint, DeviceRequest
from schedweb.domain.node import DeviceGroup
from schedweb.domain.operators import EQUAL, ORDERINGS, UNEQUAL, holds
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.state.arrays import Floats, Ints, Mask, Rows
from schedweb.engine.state.node_table import NodeTable
from schedweb.engine.state.occupancy import DEVICES

_IDS = "${device.ids}"
_QUANTITY = re.compile(r"([+-]?[0-9]+(?:\.[0-9]+)?)\s*([A-Za-z/]*)")
_BYTES = {f"{prefix}iB": 1024.0**power for power, prefix in enumerate("KMGTPE", 1)}
_BYTES |= {f"{prefix}B": 1000.0**power for power, prefix in enumerate("KMGTPE", 1)} | {"kB": 1e3}
_UNITS = {
    "": ("", 1.0),
    **{unit: ("bytes", size) for unit, size in _BYTES.items()},
    **{f"{unit}/s": ("rate", size) for unit, size in _BYTES.items()},
    "MHz": ("hertz", 1e6),
    "GHz": ("hertz", 1e9),
    **{f"{prefix}W": ("watts", 1000.0**n) for n, prefix in enumerate(["m", "", "k", "M", "G"])},
}


class DeviceMatch(NamedTuple):
    """One request against every node. The arrays are indexed by device group, then by node."""

    task: str
    request: DeviceRequest
    matches: Mask
    liking: Floats  # the weights of the affinities that the group meets

    @property
    def names_instances(self) -> bool:
        return any(_IDS in (c.attribute, c.value) for c in self.request.constraints)

    def instances(self, group: DeviceGroup) -> list[str]:
        """The group's instances that the request accepts: all, unless it names some."""
        named = [c for c in self.request.constraints if _IDS in (c.attribute, c.value)]
        listed = {id.strip() for c in named for id in f"{c.attribute},{c.value}".split(",")}
        return [id for id in group.ids if id in listed] or list(group.ids)


class Pick(NamedTuple):
    """How one request would be met on some nodes."""

    slot: Ints  # the device group
    available: Ints  # the most free instances in any one matching group, after earlier requests


def device_match(nodes: NodeTable, task: str, request: DeviceRequest) -> DeviceMatch:
    def fits(group: DeviceGroup) -> bool:
        return request.name in group.names and all(_meets(group, c) for c in request.constraints)

    def liking(group: DeviceGroup) -> int:
        return sum(affinity.weight for affinity in request.affinities if _meets(group, affinity))

    def make() -> tuple[Mask, Floats]:
        return _per_group(nodes, fits).astype(np.bool_), _per_group(nodes, liking)

    tests = [(t.attribute, t.operator, t.value) for t in request.constraints + request.affinities]
    key = ("devices", request.name, *tests, *(a.weight for a in request.affinities))
    return DeviceMatch(task, request, *nodes.remember(key, make))


def pick(device_matches: list[DeviceMatch], proposed: ProposedUsage, rows: Rows) -> list[Pick]:
    """Meet the requests in turn, each from the group with enough free and the best affinity."""
    spare = proposed.free(slice(DEVICES, None), rows)
    columns = np.arange(spare.shape[1])
    if not len(spare):
        return [Pick(columns * 0, columns * 0) for _ in device_matches]
    picks = []
    for each in device_matches:
        free = np.where(each.matches[:, rows], spare, 0)
        if each.names_instances:
            _keep_named(free, each, proposed, np.arange(len(proposed.nodes))[rows])
        enough = free >= each.request.count
        slot = np.where(enough, each.liking[:, rows], -np.inf).argmax(axis=0)
        spare[slot, columns] -= each.request.count * enough[slot, columns]
        picks.append(Pick(slot, np.maximum(free.max(axis=0), 0)))
    return picks


def _keep_named(free: Ints, each: DeviceMatch, proposed: ProposedUsage, rows: Ints) -> None:
    for slot, column in zip(*np.nonzero(free), strict=True):
        row = int(rows[column])
        group, taken = proposed.nodes[row].devices[slot], proposed.taken(row).devices
        named = sum((group.name, id) not in taken for id in each.instances(group))
        free[slot, column] = min(free[slot, column], named)


def _per_group(nodes: NodeTable, measure: Callable[[DeviceGroup], int]) -> Floats:
    values = np.zeros((nodes.width - DEVICES, len(nodes)))
    for row, node in enumerate(nodes):
        for slot, group in enumerate(node.devices):
            values[slot, row] = measure(group)
    return values


def _meets(group: DeviceGroup, test: Constraint | Affinity) -> bool:
    left, right = _lookup(group, test.attribute), _lookup(group, test.value)
    first, second = _quantity(left), _quantity(right)
    if not (first and second and test.operator in (*EQUAL, *UNEQUAL, *ORDERINGS)):
        return holds(test.operator, left, right)
    if first[0] != second[0]:
        return False  # bytes are neither more nor less than watts
    if test.operator in ORDERINGS:
        return ORDERINGS[test.operator](first[1], second[1])
    return (first[1] == second[1]) == (test.operator in EQUAL)


def _lookup(group: DeviceGroup, target: str) -> str | None:
    if not target.startswith("${"):
        return target
    name = target.removeprefix("${device.").removesuffix("}")
    if name.startswith("attr."):
        return group.attributes.get(name.removeprefix("attr."))
    ids = ",".join(group.ids)
    return {"vendor": group.vendor, "type": group.type, "model": group.model, "ids": ids}.get(name)


def _quantity(text: str | None) -> tuple[str, float] | None:
    """What kind of thing the text measures, and how much of it."""
    match = _QUANTITY.fullmatch((text or "").strip())
    if not match or match[2] not in _UNITS:
        return None
    kind, size = _UNITS[match[2]]
    return kind, float(match[1]) * size
