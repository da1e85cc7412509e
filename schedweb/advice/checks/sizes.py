"""Requests that no node could take, even if it were empty."""

from collections.abc import Iterator

import numpy as np

from schedweb.advice.checks.finding import Finding
from schedweb.engine.arrays import Mask
from schedweb.engine.fit import suiting
from schedweb.engine.rules import RULES
from schedweb.engine.rules.capacity import Capacity
from schedweb.engine.seeker import Seeker
from schedweb.explain.words import amounts
from schedweb.hcl import quote

_RULES = [rule for rule in RULES if isinstance(rule, Capacity)]


def check_sizes(seeker: Seeker) -> Iterator[Finding]:
    suitable = suiting(seeker)
    asked = {rule: needed for rule in _RULES if (needed := rule.needed(seeker))}
    large_enough = {rule: seeker.nodes.capacity[rule.dimension] >= asked[rule] for rule in asked}
    findings = []
    for rule, enough in large_enough.items():
        if not enough.any():
            findings.append(_too_large(seeker, rule, "any node", np.ones_like(enough)))
        elif suitable.any() and not (enough & suitable).any():
            findings.append(_too_large(seeker, rule, "any node that suits it", suitable))
    yield from findings
    with_everything = np.logical_and.reduce([suitable, *large_enough.values()])
    if suitable.any() and not findings and not with_everything.any():
        wanted = amounts({rule.name: needed for rule, needed in asked.items()})
        group = seeker.group
        message = f"No node that suits group {quote(group.name)} has all of {wanted}."
        yield Finding(message, group.lines.get(""))


def _too_large(seeker: Seeker, rule: Capacity, which: str, among: Mask) -> Finding:
    capacity, needed = seeker.nodes.capacity[rule.dimension], rule.needed(seeker)
    row = int(np.argmax(np.where(among, capacity, -1)))
    return Finding(
        f"Group {quote(seeker.group.name)} needs {amounts({rule.name: needed})}, more than {which}"
        f" has. The largest, {seeker.nodes[row].name}, offers {rule.quantity(int(capacity[row]))}.",
        rule.line(seeker) or seeker.group.lines.get(""),
        str(needed),
    )
