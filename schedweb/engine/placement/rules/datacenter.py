"""A job stays in the datacenters that it lists. A star stands for any run of characters."""

from collections.abc import Iterator

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule
from schedweb.engine.placement.rules.phrases import IS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Rows


def matches(pattern: str, name: str) -> bool:
    first, *rest = pattern.split("*")
    if not rest:
        return name == pattern
    if not name.startswith(first):
        return False
    position = len(first)
    for part in rest[:-1]:
        position = name.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return name[position:].endswith(rest[-1])


class Datacenter(NodeRule):
    name = "datacenter"
    stage = "scope"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        patterns, nodes = context.job.datacenters, context.nodes
        names = nodes.column("${node.datacenter}")
        outside = nodes.remember(
            (self.name, patterns),
            lambda: names.where(lambda name: not any(matches(p, name or "") for p in patterns)),
        )
        line = context.job.lines.get("datacenters")
        yield Check(self.name, outside[rows], "datacenters", " or ".join(patterns), line, names)

    def lists_others(self, remaining: int) -> bool:
        return not remaining

    def passing(self, check: Check) -> Phrase:
        where = "any datacenter" if check.wanted == "*" else f"datacenter {check.wanted}"
        return Phrase(IS, f"in {where}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, f"not in datacenter {check.wanted}")

    def message(self, check: Check, row: int) -> str:
        return f"is in datacenter {self.actual(check, row)}, not {check.wanted}"
