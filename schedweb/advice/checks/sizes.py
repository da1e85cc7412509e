"""Requests that no node could take, even if it were empty."""

from collections.abc import Iterator

import numpy as np

from schedweb.advice.checks.finding import Finding
from schedweb.engine import Mask, PlacementContext, feasible_nodes, queries
from schedweb.explain.words import amount, amounts
from schedweb.hcl import quote


def check_sizes(context: PlacementContext) -> Iterator[Finding]:
    suitable, asked = feasible_nodes(context), queries.demands(context)
    large_enough = [demand.capacity >= demand.needed for demand in asked]
    findings = []
    for demand, enough in zip(asked, large_enough, strict=True):
        if not enough.any():
            findings.append(_too_large(context, demand, "any node", np.ones_like(enough)))
        elif suitable.any() and not (enough & suitable).any():
            findings.append(_too_large(context, demand, "any node that suits it", suitable))
    yield from findings
    with_everything = np.logical_and.reduce([suitable, *large_enough])
    if suitable.any() and not findings and not with_everything.any():
        wanted = amounts({demand.resource: demand.needed for demand in asked})
        group = context.group
        message = f"No node that suits group {quote(group.name)} has all of {wanted}."
        yield Finding(message, group.lines.get(""))


def _too_large(
    context: PlacementContext, demand: queries.Demand, which: str, among: Mask
) -> Finding:
    resource, needed, capacity, line = demand
    row = int(np.argmax(np.where(among, capacity, -1)))
    return Finding(
        f"Group {quote(context.group.name)} needs {amounts({resource: needed})}, more than {which}"
        f" has. The largest, {context.nodes[row].name},"
        f" offers {amount(resource, int(capacity[row]))}.",
        line or context.group.lines.get(""),
        str(needed),
    )
