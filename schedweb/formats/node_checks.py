"""What must hold of a node, whichever format described it."""

import re

from schedweb.domain.job import ALL_POOLS
from schedweb.domain.node import Node
from schedweb.hcl.diagnostics import quote

MAX_NODES = 50_000
MAX_NAME_LENGTH = 128
_ID = re.compile(r"[\w:@-][\w.:@-]*", re.ASCII)  # it stands in addresses


def checked(node: Node) -> Node:
    """Return the node, or raise a ValueError that says what is wrong with it."""
    names = {
        "name": node.name,
        "id": node.id,
        "datacenter": node.datacenter,
        "pool": node.pool,
        "class": node.node_class,
    }
    for what, name in names.items():
        if len(name) > MAX_NAME_LENGTH:
            raise ValueError(f"The {what} is longer than {MAX_NAME_LENGTH} characters.")
        if not name.isprintable():
            raise ValueError(f"The {what} {quote(name)} holds a line break or a hidden character.")
    if not _ID.fullmatch(node.id):
        raise ValueError(f"The id {quote(node.id)} may hold only letters, digits and _ - . : @")
    if node.pool == ALL_POOLS:
        raise ValueError(f'No node can be in the pool "{ALL_POOLS}", which stands for every pool.')
    if node.dynamic_ports[0] > node.dynamic_ports[1]:
        raise ValueError("The lowest dynamic port is above the highest.")
    return node


def check_reserve(node: Node) -> None:
    """For nodes that people describe. Nomad's are taken as it reports them."""
    for what in ("cpu", "memory", "disk"):
        if getattr(node, f"reserved_{what}") > getattr(node, what) > 0:
            raise ValueError(f"This node reserves more {what} than it has.")
