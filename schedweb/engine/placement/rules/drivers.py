"""Every task's driver must be on the node, and healthy."""

from collections.abc import Iterator
from functools import partial

from schedweb.domain.node import Node
from schedweb.domain.operators import boolean_text
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule
from schedweb.engine.placement.rules.phrases import HAS, LACKS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Rows

_HEALTHY = "healthy"


def _state(driver: str, node: Node) -> str:
    """The node's own report decides. Without one, its attribute must be true boolean text."""
    if driver in node.drivers:
        return _HEALTHY if node.drivers[driver] else "unhealthy"
    attribute = node.attributes.get(f"driver.{driver}")
    if attribute is None:
        return "missing"
    return _HEALTHY if boolean_text(attribute) else f'off (driver.{driver} = "{attribute}")'


def healthy_drivers(node: Node) -> set[str]:
    flags = (key.removeprefix("driver.") for key in node.attributes if key.startswith("driver."))
    named = {*node.drivers, *(name for name in flags if "." not in name)}
    return {driver for driver in named if _state(driver, node) == _HEALTHY}


class Drivers(NodeRule):
    name = "driver"
    message_subject = ""
    others = "on others it is"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        lines: dict[str, int | None] = {}
        for task in context.group.tasks:
            lines.setdefault(task.driver, task.lines.get("driver"))
        for driver, line in lines.items():
            if not driver:  # a reservation runs nothing
                continue
            states = context.nodes.labels((self.name, driver), partial(_state, driver))
            failed = context.nodes.remember(
                ("without driver", driver), partial(states.where, lambda state: state != _HEALTHY)
            )
            yield Check(
                self.name,
                failed[rows],
                driver,
                _HEALTHY,
                line,
                states,
                nomad_reason="missing drivers",
            )

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"driver {check.subject}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(LACKS, f"driver {check.subject}")

    def message(self, check: Check, row: int) -> str:
        return f"driver {check.subject} is {self.actual(check, row)}"
