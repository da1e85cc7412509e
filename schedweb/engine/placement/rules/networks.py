"""A node must support the group's network mode, and have each port's host network."""

from collections.abc import Iterator
from functools import partial

from schedweb.domain.job import Port
from schedweb.domain.node import Node
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule
from schedweb.engine.placement.rules.phrases import HAS, LACKS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Rows
from schedweb.engine.state.ports import addresses_for


def _lacks_network(port: Port, node: Node) -> bool:
    return not addresses_for(node, port)


class Networks(NodeRule):
    name = "network"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        nodes, group = context.nodes, context.group
        if (mode := group.network_mode) not in ("", "none"):
            modes = nodes.labels("network modes", lambda node: ", ".join(node.network_modes))
            lacks = nodes.mask(("mode", mode), lambda node: mode not in node.network_modes)
            line = group.lines.get("network")
            subject, reason = "network mode", "missing network"
            yield Check(self.name, lacks[rows], subject, mode, line, modes, nomad_reason=reason)
        for network, port in {port.host_network: port for port in reversed(group.ports)}.items():
            lacks = nodes.mask(("host network", network), partial(_lacks_network, port))
            yield Check(
                self.name,
                lacks[rows],
                subject="host network",
                wanted=network,
                line=port.line,
                labels=nodes.labels("host networks", _host_networks),
                nomad_reason=f'missing host network "{network}" for port "{port.label}"',
            )

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"{check.subject} {check.wanted}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(LACKS, f"{check.subject} {check.wanted}")

    def message(self, check: Check, row: int) -> str:
        return f"has no {check.subject} {check.wanted}; it has {self.actual(check, row) or 'none'}"


def _host_networks(node: Node) -> str:
    return ", ".join(sorted({address.network for address in node.addresses}))
