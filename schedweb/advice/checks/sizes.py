"""Requests that no node could take, even if it were empty."""

from collections.abc import Iterator

import numpy as np

from schedweb.advice.checks.finding import Finding
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.fit import feasible_nodes
from schedweb.engine.placement.rules import RULES
from schedweb.engine.placement.rules.capacity import Capacity
from schedweb.engine.state.arrays import Mask
from schedweb.explain.words import amounts
from schedweb.hcl import quote

_RULES = [rule for rule in RULES if isinstance(rule, Capacity)]


def check_sizes(context: PlacementContext) -> Iterator[Finding]:
    suitable = feasible_nodes(context)
    asked = {rule: needed for rule in _RULES if (needed := rule.needed(context))}
    large_enough = {rule: context.nodes.capacity[rule.dimension] >= asked[rule] for rule in asked}
    findings = []
    for rule, enough in large_enough.items():
        if not enough.any():
            findings.append(_too_large(context, rule, "any node", np.ones_like(enough)))
        elif suitable.any() and not (enough & suitable).any():
            findings.append(_too_large(context, rule, "any node that suits it", suitable))
    yield from findings
    with_everything = np.logical_and.reduce([suitable, *large_enough.values()])
    if suitable.any() and not findings and not with_everything.any():
        wanted = amounts({rule.name: needed for rule, needed in asked.items()})
        group = context.group
        message = f"No node that suits group {quote(group.name)} has all of {wanted}."
        yield Finding(message, group.lines.get(""))


def _too_large(context: PlacementContext, rule: Capacity, which: str, among: Mask) -> Finding:
    capacity, needed = context.nodes.capacity[rule.dimension], rule.needed(context)
    row = int(np.argmax(np.where(among, capacity, -1)))
    return Finding(
        f"Group {quote(context.group.name)} needs {amounts({rule.name: needed})}, more than {which}"
        f" has. The largest, {context.nodes[row].name},"
        f" offers {rule.quantity(int(capacity[row]))}.",
        rule.line(context) or context.group.lines.get(""),
        str(needed),
    )
