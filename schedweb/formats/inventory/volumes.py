"""An HCL inventory's `volume` blocks: CSI volumes and dynamic host volumes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import get_args

from schedweb import hcl
from schedweb.domain.volume import (
    ATTACHMENT_MODES,
    CSI_ACCESS_MODES,
    HOST_ACCESS_MODES,
    Capability,
    Volume,
    VolumeType,
)
from schedweb.formats.inventory.section import Schema, Section, between, entries, one_of, text
from schedweb.formats.node_checks import MAX_NAME_LENGTH
from schedweb.hcl import Diagnostic, InvalidValue, Value

MAX_VOLUMES = 50_000
_MAX_TOPOLOGIES = 32
_NAMESPACE = re.compile(r"[a-zA-Z0-9-]{1,128}")
_TYPES: tuple[VolumeType, ...] = get_args(VolumeType)
_ONLY_FOR = {"topology": "csi", "schedulable": "csi", "node": "host", "state": "host"}

VOLUME = Schema(
    attributes=("type", "count", "namespace", "plugin_id", *_ONLY_FOR),
    blocks={"capability": Schema(("access_mode", "attachment_mode"), labelled=False, repeats=True)},
)


@dataclass(frozen=True, slots=True)
class DeclaredVolume:
    """A volume as a file gives it. A host volume gets its id once its node has been found."""

    named: Volume  # its namespace, type and name, with defaults for the rest
    stated: dict[str, object]  # by field, the only values that replace a known volume's
    node: str  # the name or id of a host volume's node
    line: int


def declared_volumes(label: str, section: Section) -> Iterator[DeclaredVolume]:
    """With a `count` they are `label[0]`, `label[1]` and so on, as `per_alloc` asks for them."""
    count = section.whole("count", 0, between(0, MAX_VOLUMES))
    type = section.whole("type", 0, one_of(_TYPES)) or "csi"
    for attribute, only in _ONLY_FOR.items():
        if only != type and (span := section.span_of(attribute)):
            message = f'{attribute} is only for a volume with type = "{only}".'
            section.diagnostics.append(Diagnostic(message, span))
    for index in range(1 if count is None else count):
        name = label if count is None else f"{label}[{index}]"
        if not label or len(name) > MAX_NAME_LENGTH or not name.isprintable():
            raise ValueError(f"A volume's name is 1 to {MAX_NAME_LENGTH} visible characters.")
        namespace = section.one("namespace", index, _namespace) or "default"
        named = Volume(name, namespace, type, name)
        stated = _stated(section, type, index, is_counted=count is not None)
        for node in _nodes(section, index, count) if type == "host" else [""]:
            yield DeclaredVolume(named, stated, node, section.span.line)


def _stated(section: Section, type: VolumeType, index: int, is_counted: bool) -> dict[str, object]:
    capabilities = [_capability(block, type, index) for _, block in section.blocks("capability")]
    values = {
        "plugin": section.one("plugin_id", index, _name),
        "capabilities": tuple(dict.fromkeys(capabilities)) or None,
        "topologies": section.whole("topology", index, partial(_topologies, index, is_counted)),
        "schedulable": section.one("schedulable", index, hcl.to_bool),
        "state": section.one("state", index, one_of(("ready", "pending", "unavailable"))),
    }
    return {field: value for field, value in values.items() if value is not None}


def _nodes(section: Section, index: int, count: int | None) -> list[str]:
    """A list is dealt out over the `count`. Without one, each of its nodes gets the volume."""
    if section.span_of("node") is None:
        raise ValueError("A host volume needs its node.")
    nodes = section.whole("node", index, _node_names) or []
    return nodes if count is None or not nodes else [nodes[index % len(nodes)]]


def _node_names(value: Value) -> list[str]:
    if value == []:
        raise InvalidValue("the list names no node")
    return [_name(each) for each in (value if isinstance(value, list) else [value])]


def _capability(block: Section, type: VolumeType, index: int) -> Capability:
    if block.span_of("access_mode") is None:
        block.diagnostics.append(Diagnostic("A capability needs its access_mode.", block.span))
    modes = CSI_ACCESS_MODES if type == "csi" else HOST_ACCESS_MODES
    access = block.one("access_mode", index, one_of(modes))
    attachment = block.one("attachment_mode", index, one_of(ATTACHMENT_MODES))
    return Capability(access or "", attachment or "file-system")


def _topologies(index: int, is_counted: bool, value: Value) -> tuple[dict[str, str], ...]:
    """One map of segments, or a list of maps of which a node must match one."""
    maps = value if isinstance(value, list) else [value]
    if len(maps) > _MAX_TOPOLOGIES:
        raise InvalidValue(f"a volume may have {_MAX_TOPOLOGIES} topologies at most")
    found = []
    for each in maps:
        if not is_counted and isinstance(each, dict) and list in map(type, each.values()):
            raise InvalidValue('for a choice of places, write [{ zone = "a" }, { zone = "b" }]')
        segments = entries("", index, each)
        found.append({key: part for key, part in segments.items() if part is not None})
    return tuple(segments for segments in found if segments)


def _namespace(value: Value) -> str:
    if not _NAMESPACE.fullmatch(name := text(value)):
        raise InvalidValue("it may hold only letters, digits and dashes, 128 at most")
    return name


def _name(value: Value) -> str:
    if not 0 < len(name := text(value)) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InvalidValue(f"it must be 1 to {MAX_NAME_LENGTH} visible characters")
    return name
