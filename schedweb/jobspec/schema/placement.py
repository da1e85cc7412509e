"""The blocks that say where a group may go and what it needs there."""

from schedweb.domain.job import MAX_AMOUNT, MAX_UNITS
from schedweb.domain.operators import DISTINCT_HOSTS, DISTINCT_PROPERTY, OPERATORS
from schedweb.jobspec.schema.fields import (
    INT8,
    UINT8,
    UINT64,
    Block,
    Field,
    block,
    blocks,
    flag,
    json_only,
    number,
    text,
    text_map,
    texts,
)

MAX_PORT = 65_535

_NOT_FOR_AFFINITY = ("is_set", "is_not_set", DISTINCT_HOSTS, DISTINCT_PROPERTY)
_AFFINITY_OPERATORS = tuple(name for name in OPERATORS if name not in _NOT_FOR_AFFINITY)
_ACCESS_MODES = (
    "single-node-reader-only",
    "single-node-writer",
    "single-node-single-writer",
    "single-node-multi-writer",
    "multi-node-reader-only",
    "multi-node-single-writer",
    "multi-node-multi-writer",
)


def _shorthand(operator: str, hint: str) -> Field:
    return text(operator, operator, unset=None, stored=False, hint=hint)


_COMPARISON = (
    text("attribute", "LTarget", hint="What to read from the node, such as ${meta.rack}."),
    text("value", "RTarget", hint="What to compare the attribute with."),
    _shorthand("version", "The attribute must be in this version range."),
    _shorthand("semver", "The attribute must be in this range of semantic versions."),
    _shorthand("regexp", "The attribute must match this RE2 pattern."),
    _shorthand("set_contains", "The attribute must list all of these, comma-separated."),
)

CONSTRAINT = Block(
    *_COMPARISON,
    text("operator", "Operand", values=OPERATORS, hint="How to compare; = if left out."),
    flag(DISTINCT_HOSTS, DISTINCT_HOSTS, unset=None, stored=False, hint="One allocation a node."),
    _shorthand(DISTINCT_PROPERTY, "At most `value` allocations for each value of this attribute."),
    _shorthand("set_contains_all", "Has no effect here: give it as the operator."),
    _shorthand("set_contains_any", "Has no effect here: give it as the operator."),
    _shorthand("is_set", "Has no effect here: give it as the operator."),
    _shorthand("is_not_set", "Has no effect here: give it as the operator."),
)

AFFINITY = Block(
    *_COMPARISON,
    text("operator", "Operand", values=_AFFINITY_OPERATORS, hint="How to compare; = if left out."),
    number("weight", unset=50, least=-100, most=100, hint="Below 0 avoids the nodes."),
    _shorthand("set_contains_all", "The attribute should list all of these, comma-separated."),
    _shorthand("set_contains_any", "The attribute should list one of these, comma-separated."),
)

SPREAD_TARGET = Block(
    json_only(text("value")),
    number("percent", holds=UINT8, least=0, most=100, hint="This value's share of the count."),
    label="Value",
)

SPREAD = Block(
    text("attribute", required=True, hint="What to spread over, such as ${node.datacenter}."),
    number("weight", unset=50, holds=INT8, least=1, most=100, hint="Against other spread blocks."),
    blocks("target", "SpreadTarget", SPREAD_TARGET, hint="A wanted share. Without any, even."),
)

CONSTRAINTS = blocks("constraint", "Constraints", CONSTRAINT, hint="A test that a node must pass.")
AFFINITIES = blocks("affinity", "Affinities", AFFINITY, hint="A test that makes a node preferred.")
SPREADS = blocks("spread", "Spreads", SPREAD, hint="Share allocations out over an attribute.")

PORT = Block(
    json_only(text("label")),
    number("static", "Value", hint="The port on the node. If left out, a free one is chosen."),
    number("to", hint="The port inside the allocation's network."),
    text("host_network", blank="default", hint="Which of the node's networks has the port."),
    flag("ignore_collision", hint="Share the static port with other allocations."),
    label="Label",
)

DNS = Block(texts("servers"), texts("searches"), texts("options"))

NETWORK = Block(
    text("mode", hint="host, bridge, none or cni/NAME. The node must support it."),
    text("device"),
    text("cidr", "CIDR"),
    text("ip", "IP"),
    text("hostname"),
    number("mbits", "MBits", unset=None),
    block("dns", "DNS", DNS),
    block("cni", "CNI", Block(text_map("args", syntax="attribute"))),
    blocks("reserved_ports", "ReservedPorts", PORT, hint="A static port; write `port` instead."),
    blocks("port", "DynamicPorts", PORT, hint="A port that each allocation needs."),
)

DEVICE = Block(
    json_only(text("name", required=True)),
    number("count", unset=1, holds=UINT64, most=MAX_UNITS, hint="How many, all of one model."),
    CONSTRAINTS,
    AFFINITIES,
    label="Name",
)

NUMA = Block(text("affinity", blank="none", values=("none", "prefer", "require")), texts("devices"))

RESOURCES = Block(
    number("cpu", "CPU", unset=100, least=0, most=MAX_AMOUNT, hint="MHz to reserve."),
    number("cores", unset=0, least=0, most=MAX_UNITS, hint="Whole cores, instead of cpu."),
    number("memory", "MemoryMB", unset=300, least=10, most=MAX_AMOUNT, hint="MB to reserve."),
    number("memory_max", "MemoryMaxMB", unset=0, most=MAX_AMOUNT, hint="MB that it may grow to."),
    number("secrets", "SecretsMB", unset=0, least=0, most=MAX_AMOUNT, hint="MB added to memory."),
    number("disk", "DiskMB", unset=0),
    number("iops", "IOPS", unset=0),
    blocks("network", "Networks", NETWORK, hint="The old place for ports; use the group's."),
    blocks("device", "Devices", DEVICE, hint="A device, as type, vendor/type or with /model."),
    block("numa", "NUMA", NUMA),
)

EPHEMERAL_DISK = Block(
    number("size", "SizeMB", unset=300, least=10, most=MAX_AMOUNT, hint="MB of disk for each."),
    flag("sticky", unset=False, hint="Try the previous node first for a replacement."),
    flag("migrate", unset=False, hint="As sticky, and move the data if the node changes."),
)

VOLUME = Block(
    json_only(text("name")),
    text(
        "type",
        values=("host", "csi"),
        hint="A volume on the node, or one that a CSI plugin attaches.",
    ),
    text("source", required=True, hint="A host volume's name, or a CSI volume's id."),
    flag("read_only", hint="A read-only volume will do."),
    flag("per_alloc", hint="Allocation i needs the volume source[i]."),
    flag("sticky", hint="A replacement returns to the same volume."),
    text("access_mode", values=_ACCESS_MODES, hint="A reader-only mode needs read_only."),
    text("attachment_mode", values=("file-system", "block-device")),
    block("mount_options", "MountOptions", Block(text("fs_type", "FSType"), texts("mount_flags"))),
    label="Name",
)
