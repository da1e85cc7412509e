"""Read an inventory from HCL: shapes of node, each with a count, and volumes."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

import msgspec
from msgspec.structs import replace

from schedweb import hcl
from schedweb.domain.node import (
    MAX_CORES,
    Address,
    CsiPlugin,
    DeviceGroup,
    Node,
    NodeStatus,
    PortRange,
)
from schedweb.formats.inventory.machine import Inventory, Machine, near_twins
from schedweb.formats.inventory.quantities import SIZE, SPEED, Scale, amount, capacity, core_count
from schedweb.formats.inventory.section import Schema, Section, between, one_of, text
from schedweb.formats.inventory.stated import Stated, withholding
from schedweb.formats.inventory.volumes import MAX_VOLUMES, VOLUME, DeclaredVolume, declared_volumes
from schedweb.formats.node_checks import MAX_NODES, check_reserve, checked
from schedweb.formats.nomad.wire import port_ranges
from schedweb.formats.problems import Problem, Unreadable
from schedweb.hcl import Diagnostic, HclError, InvalidValue, Value, quote
from schedweb.hcl.nodes import Block

MAX_DEVICES = 256
MAX_EXPANDED_BYTES = 200_000_000
_STATUSES: tuple[NodeStatus, ...] = get_args(NodeStatus)
_NODE = Schema(
    attributes=(
        *("count", "name", "datacenter", "pool", "class", "status", "eligible"),
        *("cpu", "cores", "memory", "disk", "max_allocs", "price"),
        *("drivers", "unhealthy_drivers", "network_modes", "dynamic_ports"),
    ),
    maps=("meta", "attributes"),
    blocks={
        "reserved": Schema(("cpu", "cores", "memory", "disk", "ports"), labelled=False),
        "host_network": Schema(("ip", "reserved_ports")),
        "host_volume": Schema(("read_only",)),
        "csi_plugin": Schema(("healthy", "max_volumes", "installed"), maps=("topology",)),
        "device": Schema(("count", "unhealthy"), maps=("attributes",)),
    },
)


def read_shapes(source: str) -> Inventory:
    expansion = _Expansion()
    try:
        module = hcl.load(hcl.parse(source))
        for block, section in _sections(module, expansion.diagnostics):
            expand = expansion.expand if block.type == "node" else expansion.expand_volumes
            expand(block.labels[0].value, section)
        expansion.diagnostics += module.diagnostics
    except HclError as error:
        expansion.diagnostics += error.diagnostics
    found = sorted(expansion.diagnostics, key=lambda one: (one.line or 0, one.column or 0))
    if errors := [_problem(one) for one in found if one.severity == "error"]:
        raise Unreadable(errors)
    nodes = tuple(expansion.nodes.values())
    remarks = (*(_problem(one).text for one in found), *near_twins(nodes))
    return Inventory("hcl", nodes, remarks, expansion.stated, tuple(expansion.volumes))


def _problem(diagnostic: Diagnostic) -> Problem:
    return Problem(diagnostic.text, diagnostic.line, diagnostic.column)


def _sections(module: hcl.Module, diagnostics: list[Diagnostic]) -> Iterator[tuple[Block, Section]]:
    for name, attribute in module.body.attributes.items():
        message = f"{quote(name)} belongs inside a node block or the defaults block."
        diagnostics.append(Diagnostic(message, attribute.name_span))
    blocks = [pair for written in module.body.blocks for pair in module.scope.expand(written)]
    defaults = [(block, scope) for block, scope in blocks if block.type == "defaults"]
    for block, scope in blocks:
        if (block.type, len(block.labels)) not in (("node", 1), ("volume", 1), ("defaults", 0)):
            diagnostics.append(_misplaced(block))
        elif block.type == "node":
            section = Section(block.header_span, diagnostics)
            for layer in (*defaults, (block, scope)):
                section.add(*layer, _NODE)
            yield block, section
        elif block.type == "volume":
            section = Section(block.header_span, diagnostics)
            section.add(block, scope, VOLUME)
            yield block, section


def _misplaced(block: Block) -> Diagnostic:
    lead = "This is a job, not an inventory. " * (block.type == "job")
    return Diagnostic(
        f'{lead}An inventory holds node "name" {{ ... }} blocks, and defaults {{ ... }}.'
        ' It may also hold volume "name" { ... } blocks.',
        block.header_span,
    )


class _Expansion:
    """The nodes and volumes so far, held within the limits."""

    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.stated: dict[str, Stated] = {}
        self.nodes: dict[str, Node] = {}
        self.volumes: list[DeclaredVolume] = []
        self._bytes = 0

    def expand(self, label: str, section: Section) -> None:
        count = section.whole("count", 0, between(0, MAX_NODES))
        if len(self.nodes) + (count or 1) > MAX_NODES:
            raise hcl.error(f"This makes more than {MAX_NODES:,} nodes, the limit.", section.span)
        for index in range(1 if count is None else count):
            known = len(self.diagnostics)
            try:
                self._add(label if count is None else f"{label}-{index + 1:02}", section, index)
            except ValueError as error:
                self.diagnostics.append(Diagnostic(str(error), section.span))
            if len(self.diagnostics) > known:
                return  # the other nodes of this shape have the same problems

    def expand_volumes(self, label: str, section: Section) -> None:
        known = len(self.diagnostics)
        try:
            for volume in declared_volumes(label, section):
                if len(self.diagnostics) > known:
                    return  # the block's other volumes have the same problems
                if len(self.volumes) == MAX_VOLUMES:
                    message = f"This makes more than {MAX_VOLUMES:,} volumes, the limit."
                    raise hcl.error(message, section.span)
                self._count_bytes(volume, "volumes", section)
                self.volumes.append(volume)
        except ValueError as error:
            self.diagnostics.append(Diagnostic(str(error), section.span))

    def _count_bytes(self, value: object, what: str, section: Section) -> None:
        self._bytes += len(msgspec.json.encode(value))
        if self._bytes > MAX_EXPANDED_BYTES:
            limit = f"{MAX_EXPANDED_BYTES // 10**6} MB"
            raise hcl.error(f"These {what} come to more than {limit}, the limit.", section.span)

    def _add(self, name: str, section: Section, index: int) -> None:
        known = len(self.diagnostics)
        machine = _machine(name, section, index)
        stated = machine.stated()
        node = _with_reserve(machine.node(), stated, section, index)
        node = _equipped(node, stated, section, index)
        if len(self.diagnostics) > known:
            return
        if not node.cpu or not node.memory:
            raise ValueError(f"This node needs its {'memory' if node.cpu else 'cpu'}.")
        if not node.name:
            raise ValueError("This node needs a name.")
        if node.name in self.nodes:
            raise ValueError(f"There is already a node named {quote(node.name)}.")
        self._count_bytes(node, "nodes", section)
        self.nodes[node.name] = checked(node)
        self.stated[node.id] = stated


def _machine(name: str, section: Section, index: int) -> Machine:
    price = section.one("price", index, text)
    cpu, cores = section.one("cpu", index, _cpu_and_cores) or (0, None)
    return Machine(
        name=section.one("name", index, text) or name,
        cpu=cpu,
        memory=section.one("memory", index, partial(_capacity, SIZE)) or 0,
        disk=section.one("disk", index, partial(_amount, SIZE)),
        cores=section.one("cores", index, between(1, MAX_CORES)) or cores,
        datacenter=section.one("datacenter", index, text),
        pool=section.one("pool", index, text),
        node_class=section.one("class", index, text),
        drivers=section.whole("drivers", index, _names),
        unhealthy_drivers=section.whole("unhealthy_drivers", index, _names) or [],
        meta=section.texts("meta", index) | ({"price": price} if price else {}),
        attributes=section.texts("attributes", index),
    )


def _with(node: Node, stated: Stated, **values: object) -> Node:
    """The node with those of the values that were given, which are noted in `stated`."""
    given = {name: value for name, value in values.items() if value is not None}
    stated.paths.update((name,) for name in given)
    return replace(node, **given)


def _with_reserve(node: Node, stated: Stated, section: Section, index: int) -> Node:
    for _, reserved in section.blocks("reserved"):
        node = _with(
            node,
            stated,
            reserved_cpu=reserved.one("cpu", index, partial(_amount, SPEED)),
            reserved_memory=reserved.one("memory", index, partial(_amount, SIZE)),
            reserved_disk=reserved.one("disk", index, partial(_amount, SIZE)),
            reserved_ports=reserved.whole("ports", index, _ranges),
        )
        stated.withheld_cores = reserved.whole("cores", index, _ranges)
        if stated.withheld_cores:
            node = withholding(node, stated.withheld_cores, keeps_cpu=bool(node.reserved_cpu))
    check_reserve(node)
    return node


def _equipped(node: Node, stated: Stated, section: Section, index: int) -> Node:
    modes = section.whole("network_modes", index, _names)
    node = _with(
        node,
        stated,
        max_allocs=section.one("max_allocs", index, between(0, 1_000_000)),
        status=section.one("status", index, one_of(_STATUSES)),
        eligible=section.one("eligible", index, hcl.to_bool),
        network_modes=None if modes is None else tuple(dict.fromkeys(["host", *modes])),
        dynamic_ports=section.whole("dynamic_ports", index, _range),
    )
    groups = [_devices(node.name, stated, *named, index) for named in section.blocks("device")]
    return replace(
        node,
        addresses=_addresses(stated, section, index),
        volumes=_volumes(stated, section, index),
        csi_plugins=_plugins(stated, section, index),
        devices=tuple(group for group in groups if group.ids or group.unhealthy_ids),
    )


def _volumes(stated: Stated, section: Section, index: int) -> dict[str, bool]:
    volumes = {}
    for name, volume in section.blocks("host_volume"):
        read_only = volume.one("read_only", index, hcl.to_bool)
        stated.add("volumes", name)
        stated.add_given(("read_only_volumes",), **{name: read_only})
        volumes[name] = bool(read_only)
    return volumes


def _plugins(stated: Stated, section: Section, index: int) -> dict[str, CsiPlugin]:
    plugins = {}
    for name, plugin in section.blocks("csi_plugin"):
        if not name or not name.isprintable():
            raise ValueError("A csi_plugin needs a name, of visible characters.")
        healthy = plugin.one("healthy", index, hcl.to_bool)
        limit = plugin.one("max_volumes", index, between(0, MAX_VOLUMES))
        segments = plugin.texts("topology", index)
        stated.add("csi_plugins", name)
        stated.add_given(("csi_plugins", name), healthy=healthy, max_volumes=limit)
        stated.paths.update(("csi_plugins", name, "topology", key) for key in segments)
        if plugin.one("installed", index, hcl.to_bool) is not False:
            topology = {key: value for key, value in segments.items() if value is not None}
            # As in the CSI specification, a limit of 0 is none.
            plugins[name] = CsiPlugin(healthy is not False, limit or None, topology)
    return plugins


def _addresses(stated: Stated, section: Section, index: int) -> tuple[Address, ...]:
    addresses = {"default": Address("0.0.0.0")}
    for number, (name, network) in enumerate(section.blocks("host_network"), 1):
        ip, ports = network.one("ip", index, text), network.whole("reserved_ports", index, _ranges)
        stated.add("addresses", name)
        stated.add_given(("addresses", name), ip=ip or None, reserved_ports=ports)
        # Ports are exclusive for each address, so each network needs its own made-up address.
        stand_in = f"0.0.0.{0 if name == 'default' else number}"
        addresses[name] = Address(ip or stand_in, name, ports or ())
    return tuple(addresses.values())


def _devices(node_name: str, stated: Stated, name: str, device: Section, index: int) -> DeviceGroup:
    parts = name.split("/", 2)
    if len(parts) != 3 or not all(parts):
        raise ValueError(f'Name the device {quote(name)} as vendor/type/model: "nvidia/gpu/T4".')
    count = device.one("count", index, between(0, MAX_DEVICES))
    ids = tuple(f"{node_name}-{parts[2]}-{n}" for n in range(1 if count is None else count))
    unhealthy = device.one("unhealthy", index, between(0, len(ids)))
    given = device.texts("attributes", index)
    stated.add("devices", name)
    stated.add_given(("devices", name), count=count, unhealthy=unhealthy)
    stated.paths.update(("devices", name, "attributes", key) for key in given)
    healthy = len(ids) - (unhealthy or 0)
    attributes = {key: value for key, value in given.items() if value is not None}
    return DeviceGroup(parts[0], parts[1], parts[2], ids[:healthy], ids[healthy:], attributes)


def _amount(scale: Scale, value: Value) -> int:
    return amount(text(value) if isinstance(value, str) else str(hcl.to_int(value)), scale)


def _capacity(scale: Scale, value: Value) -> int:
    return capacity(text(value) if isinstance(value, str) else str(hcl.to_int(value)), scale)


def _cpu_and_cores(value: Value) -> tuple[int, int | None]:
    return _capacity(SPEED, value), core_count(text(value))


def _names(value: Value) -> list[str]:
    if isinstance(value, list):
        return [text(item) for item in value]
    return text(value).replace(",", " ").split()


def _ranges(value: Value) -> tuple[PortRange, ...]:
    return port_ranges(",".join(map(text, value)) if isinstance(value, list) else text(value))


def _range(value: Value) -> PortRange:
    if len(ranges := _ranges(value)) != 1:
        raise InvalidValue('write one range, such as "20000-32000"')
    return ranges[0]
