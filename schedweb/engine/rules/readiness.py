"""A node takes work only while it is up, eligible and not draining."""

from collections.abc import Iterator

from schedweb.engine.arrays import Mask, Rows
from schedweb.engine.record import Check
from schedweb.engine.rules.base import Rule
from schedweb.engine.seeker import Seeker


class Readiness(Rule):
    name = "ready"
    stage = "scope"

    def judge(self, seeker: Seeker, rows: Rows) -> Iterator[Check]:
        nodes = seeker.nodes
        yield Check(self.name, ~nodes.ready[rows], "state", "ready", labels=nodes.states)

    def keeps(self, seeker: Seeker) -> Mask | bool:
        return True  # a node that takes nothing new keeps what it has

    def passing(self, check: Check) -> str:
        return "ready"

    def failing(self, check: Check) -> str:
        return "not ready"

    def message(self, check: Check, row: int) -> str:
        return f"is {self.actual(check, row)}"
