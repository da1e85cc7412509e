"""totals.csv: what a cluster holds, node by node."""

import csv
import io
from collections import defaultdict

from schedweb.engine import Change


def totals(change: Change) -> str:
    """For each node, the allocations that take room there and what they take, as CSV."""
    present = defaultdict(list)
    for allocation in change.allocations.values():
        if not allocation.ended:
            present[allocation.node_id].append(allocation.resources)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("node_id", "name", "allocations", "cpu_mhz", "memory_mb"))
    for node in sorted(change.nodes.values(), key=lambda node: node.name):
        held = present[node.id]
        cpu, memory = sum(one.cpu for one in held), sum(one.memory for one in held)
        writer.writerow((_inert(node.id), _inert(node.name), len(held), cpu, memory))
    return text.getvalue()


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
