"""Each static port must be free, and enough dynamic ones.

Counts show for most nodes at once that they have the ports. Only the rest are tried one by one.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Port, is_alias
from schedweb.domain.node import Node
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import RoomRule
from schedweb.engine.placement.rules.phrases import HAS, SHORT_OF, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Labels, Mask, Rows
from schedweb.engine.state.occupancy import PORTS
from schedweb.engine.state.ports import addresses_for, assign_ports, is_reserved

_DYNAMIC = "dynamic ports"
_TAKEN, _HELD = "taken by", "held by"


class Ports(RoomRule):
    name = "ports"
    noun = "port"
    others = "on others it is"
    freed = "a port"
    exact = False

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        if not context.ports:
            return
        static = [port for port in context.ports if port.static]
        dynamic = context.ports[len(static) :]
        free = context.proposed.free(PORTS, rows)
        doubtful = free < len(context.ports) if dynamic else np.zeros(len(free), np.bool_)
        if static:
            doubtful |= _contested(context, static)[rows]

        obstacles: dict[str, dict[int, str]] = {port.label: {} for port in static}
        places = np.flatnonzero(doubtful)
        tried = np.arange(len(context.nodes))[rows][places] if len(places) else places
        for place, row in zip(places.tolist(), tried.tolist(), strict=True):
            got = assign_ports(context.nodes[row], context.ports, context.proposed.taken(row).ports)
            labels = {port.label for port in got}
            obtained = sum(port.label in labels for port in dynamic)
            free[place] = max(free[place], obtained) if obtained == len(dynamic) else obtained
            for port in static:
                if port.label not in labels:
                    obstacles[port.label][place] = _obstacle(context, row, port)

        for port in static:
            states = Labels.sparse(len(free), obstacles[port.label], "free")
            reason = f"network: reserved port collision {port.label}={port.static}"
            subject = f"port {port.static}"
            yield Check(
                self.name, states.codes > 0, subject, "free", port.line, states, nomad_reason=reason
            )
        if dynamic:
            yield Check(
                self.name,
                free < len(dynamic),
                subject=_DYNAMIC,
                line=dynamic[0].line,
                amounts=free,
                needed=len(dynamic),
                nomad_reason="network: dynamic port selection failed",
            )

    def anonymous(self, check: Check) -> Check:
        """A stored check does not say in which namespace a port's user is."""

        def unnamed(state: str) -> str:
            if state.startswith(_HELD):
                return f"{_HELD} a reservation"
            return f"{_TAKEN} other work" if state.startswith(_TAKEN) else state

        return replace(check, labels=check.labels.renamed(unnamed)) if check.labels else check

    def passing(self, check: Check) -> Phrase:
        if check.subject != _DYNAMIC:
            return Phrase(HAS, f"{check.subject} free")
        ports = "a dynamic port" if check.needed == 1 else f"{check.needed} {_DYNAMIC}"
        return Phrase(HAS, f"{ports} free")

    def failing(self, check: Check) -> Phrase:
        if check.subject == _DYNAMIC:
            return Phrase(SHORT_OF, _DYNAMIC)
        return Phrase(HAS, f"{check.subject} taken")

    def clause(self, check: Check, row: int) -> str:
        return super().clause(check, row) if check.subject == _DYNAMIC else self.message(check, row)

    def message(self, check: Check, row: int) -> str:
        if check.subject == _DYNAMIC:
            return f"has {self.actual(check, row)} of the {check.needed} {_DYNAMIC} wanted"
        return f"{check.subject} is {self.actual(check, row)}"


def _contested(context: PlacementContext, static: list[Port]) -> Mask:
    """The nodes where one of those ports may be unavailable."""
    nodes, proposed = context.nodes, context.proposed
    contested = np.zeros(len(nodes), np.bool_)
    for port in static:
        contested |= nodes.mask(("port", port.static), partial(_may_refuse, port.static))
        contested[proposed.snapshot.allocation_columns.holding_port(port.static)] = True
    contested[list(proposed.occupancies)] = True
    return contested


def _may_refuse(number: int, node: Node) -> bool:
    """Whether the node reserves it, or has networks that share an address and so their ports."""
    shared = len({address.ip for address in node.addresses}) < len(node.addresses)
    return shared or any(is_reserved(node, address, number) for address in node.addresses)


def _obstacle(context: PlacementContext, row: int, port: Port) -> str:
    node, occupancy = context.nodes[row], context.proposed.occupancy(row)
    addresses = addresses_for(node, port)
    wanted = {(address.ip, port.static) for address in addresses}
    users = [(_taken_by(each), each.resources) for each in occupancy.allocations]
    users += [(_held_by(name), hold.resources) for name, hold in occupancy.holds]
    for user, resources in sorted(users, key=lambda each: each[0]):
        if any((taken.ip, taken.value) in wanted for taken in resources.ports):
            return user
    if any(is_reserved(node, address, port.static) for address in addresses):
        return "reserved by the node"
    return "wanted twice on one address" if addresses else "on a network that the node lacks"


def _taken_by(user: Allocation) -> str:
    name = "another namespace" if user.job.is_anonymous else f"{user.job.id}.{user.group}"
    return f"{_TAKEN} {name}"


def _held_by(reservation: str) -> str:
    return f"{_HELD} {'a reservation' if is_alias(reservation) else f'reservation {reservation}'}"
