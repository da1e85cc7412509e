"""Files that list machines: HCL shapes, CSV, a workbook or Nomad's node JSON."""

from schedweb.formats.inventory.changes import (
    NodeChange,
    Preview,
    differences,
    preview,
)
from schedweb.formats.inventory.comparing import Difference
from schedweb.formats.inventory.machine import Inventory, node_id
from schedweb.formats.inventory.reader import MAX_BYTES, read_inventory
from schedweb.formats.node_checks import MAX_NODES

__all__ = [
    "MAX_BYTES",
    "MAX_NODES",
    "Difference",
    "Inventory",
    "NodeChange",
    "Preview",
    "differences",
    "node_id",
    "preview",
    "read_inventory",
]
