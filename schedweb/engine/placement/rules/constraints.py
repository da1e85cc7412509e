"""Constraints on a node's attributes. Each is tested once for each distinct value."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache

from schedweb.domain.job import Affinity, Constraint
from schedweb.domain.node import Node
from schedweb.domain.operators import DISTINCT_HOSTS, DISTINCT_PROPERTY, holds
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule
from schedweb.engine.placement.rules.phrases import FAILS, HAS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Labels, Mask, Rows
from schedweb.engine.state.node_table import NodeTable


def unmet(nodes: NodeTable, test: Constraint | Affinity) -> tuple[Mask, Labels]:
    """The nodes that fail a constraint or miss an affinity, and what each node has."""
    left, operator, right = test.attribute, test.operator, test.value

    def against_text() -> tuple[Mask, Labels]:
        values = nodes.column(left)
        return values.where(lambda value: not holds(operator, value, right)), values

    def against_attribute() -> tuple[Mask, Labels]:
        def both(node: Node) -> str:
            sides = (node.lookup(side) for side in (left, right) if side.startswith("${"))
            return " against ".join("nothing" if side is None else side for side in sides)

        verdict = cache(holds)
        failed = nodes.mask(
            (left, operator, right),
            lambda node: not verdict(operator, node.lookup(left), node.lookup(right)),
        )
        return failed, nodes.labels(("pair", left, right), both)

    make = against_attribute if right.startswith("${") else against_text
    return nodes.remember(("test", left, operator, right), make)


class Constraints(NodeRule):
    name = "constraint"
    message_subject = ""

    @abstractmethod
    def constraints(self, context: PlacementContext) -> Iterable[Constraint]: ...

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        for constraint in self.constraints(context):
            operator = constraint.operator
            if operator in (DISTINCT_HOSTS, DISTINCT_PROPERTY):
                continue
            failed, values = unmet(context.nodes, constraint)
            takes_no_value = operator in ("is_set", "is_not_set")
            yield Check(
                self.name,
                failed[rows],
                subject=constraint.attribute,
                wanted=operator if takes_no_value else f'{operator} "{constraint.value}"',
                line=constraint.line,
                labels=values,
                implied_by=constraint.implied_by,
                nomad_reason=f"{constraint.attribute} {operator} {constraint.value}",
            )

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"{check.subject} {check.wanted}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(FAILS, f"{check.subject} {check.wanted}")

    def hint(self, check: Check) -> str:
        if "${" in check.subject + check.wanted:
            return ""
        return f'"{check.subject}" is plain text; an attribute is written like ${{meta.rack}}'

    def message(self, check: Check, row: int) -> str:
        actual = self.actual(check, row)
        found = "is not set" if actual is None else f'is "{actual}"'
        return f"{check.subject} {found}; wanted {check.wanted}"


class JobConstraints(Constraints):
    def constraints(self, context: PlacementContext) -> Iterable[Constraint]:
        return context.job.constraints


class GroupConstraints(Constraints):
    def constraints(self, context: PlacementContext) -> Iterable[Constraint]:
        group = context.group
        return (*group.constraints, *(c for task in group.tasks for c in task.constraints))
