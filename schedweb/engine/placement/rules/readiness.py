"""A node takes work only while it is up, eligible and not draining."""

from collections.abc import Iterator

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule
from schedweb.engine.placement.rules.phrases import IS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Mask, Rows


class Readiness(NodeRule):
    name = "ready"
    others = "others are"
    stage = "scope"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        nodes = context.nodes
        yield Check(self.name, ~nodes.ready[rows], "state", "ready", labels=nodes.states)

    def keeps(self, context: PlacementContext) -> Mask | bool:
        return True  # a node that takes nothing new keeps what it has

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, "ready")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, "not ready")

    def message(self, check: Check, row: int) -> str:
        return f"is {self.actual(check, row)}"
