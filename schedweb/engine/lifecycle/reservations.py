"""Creating and ending reservations, and following their nodes."""

import re
from collections.abc import Collection, Iterator

import numpy as np
from msgspec.structs import replace

from schedweb.domain.errors import Conflict, NotFound, Refused
from schedweb.domain.job import MAX_ALLOCATIONS, MAX_AMOUNT, MAX_UNITS
from schedweb.domain.node import Node
from schedweb.domain.operators import DISTINCT_HOSTS, OPERATORS, operand_problem
from schedweb.domain.queue import Trigger
from schedweb.domain.reservation import Hold, Reservation
from schedweb.engine.evaluation.reserving import reservation_context
from schedweb.engine.placement.fit import feasible_nodes
from schedweb.engine.state.change import Change
from schedweb.engine.state.occupancy import CORES, NodeOccupancy, usage
from schedweb.engine.state.snapshot import Snapshot

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")


def create(snapshot: Snapshot, reservation: Reservation, now: float) -> Change:
    if problems := list(_problems(reservation, now)):
        raise Refused(" ".join(problems))
    if reservation.name in snapshot.reservations:
        raise Conflict(f'There is already a reservation named "{reservation.name}".')
    fresh = replace(reservation, created_at=now, phase="pending", holds=(), used=0, attempts=0)
    return Change.of(fresh, Trigger(fresh.key, "reservation-register", fresh.priority))


def release(snapshot: Snapshot, name: str) -> Change:
    """Give up a reservation's room. Owners that have used it stay."""
    reservation = snapshot.reservations.get(name)
    if reservation is None:
        raise NotFound(f'No reservation named "{name}" holds or awaits room.')
    if reservation.gang:
        raise Refused(f'These are the placeholders of gang "{reservation.gang.id}"; stop that job.')
    return end(snapshot, reservation, "released")


def end(snapshot: Snapshot, reservation: Reservation, reason: str) -> Change:
    change = Change.of(replace(reservation, phase="failed", reason=reason, holds=()))
    if reservation.key in snapshot.waiting:
        change.waiting[reservation.key] = None
    return change


def leave_lost_nodes(snapshot: Snapshot, changed: Collection[str]) -> Change:
    """Drop the holds on nodes that are down, draining, gone or unfit, to be placed again."""

    def usable(node_id: str) -> bool:
        node = snapshot.nodes.get(node_id)
        return node is not None and node.status != "down" and not node.drain

    change = Change()
    for reservation in snapshot.reservations.values():
        unfit = _unfit(snapshot, reservation, changed)
        kept = tuple(h for h in reservation.holds if usable(h.node_id) and h.node_id not in unfit)
        if len(kept) < len(reservation.holds):
            trigger = Trigger(
                reservation.gang or reservation.key, "node-update", reservation.priority
            )
            change.put(reservation.holding(kept), trigger)
    return change


def _unfit(snapshot: Snapshot, reservation: Reservation, changed: Collection[str]) -> set[str]:
    """Of its nodes that have changed, those that no longer suit it or have become too small."""
    nodes = snapshot.nodes
    ids = {hold.node_id for hold in reservation.holds if hold.node_id in changed}
    if not ids:
        return set()
    rows = np.array([nodes.row[id] for id in ids], np.int64)
    unsuited = nodes.ready[rows] & ~feasible_nodes(reservation_context(snapshot, reservation), rows)
    overfull = {id for id in ids if _is_overfull(snapshot, id)}
    lacking = {
        h.node_id
        for h in reservation.holds
        if h.node_id in ids and _lacks_devices(nodes[nodes.row[h.node_id]], h)
    }
    return overfull | lacking | {nodes[row].id for row in rows[unsuited].tolist()}


def _lacks_devices(node: Node, hold: Hold) -> bool:
    present = {(group.name, id) for group in node.devices for id in group.ids}
    return not present.issuperset(hold.resources.devices)


def _is_overfull(snapshot: Snapshot, node_id: str) -> bool:
    """What is only stopping does not count, since its room has been given out already."""
    nodes, (allocations, holds) = snapshot.nodes, snapshot.occupancy(node_id)
    row, staying = nodes.row[node_id], NodeOccupancy(tuple(a for a in allocations if a.live), holds)
    return bool((nodes.capacity[:, row] < usage(nodes[row], staying, nodes.width))[:CORES].any())


def _problems(reservation: Reservation, now: float) -> Iterator[str]:
    r = reservation
    if not _NAME.fullmatch(r.name):
        yield "A name is a letter or digit, then up to 127 of those, dots, dashes or underscores."
    if not 1 <= r.count <= MAX_ALLOCATIONS:
        yield f"The count must be from 1 to {MAX_ALLOCATIONS:,}."
    for name, amount in (("cpu", r.cpu), ("memory", r.memory), ("disk", r.disk)):
        if not 0 <= amount <= MAX_AMOUNT:
            yield f"The {name} must be from 0 to {MAX_AMOUNT:,}."
    if r.cpu <= 0 and r.memory <= 0:
        yield "A reservation must hold some cpu or memory."
    if any(not 1 <= device.count <= MAX_UNITS for device in r.devices):
        yield f"A device's count must be from 1 to {MAX_UNITS:,}."
    if r.expires_at is not None and r.expires_at <= now:
        yield "Its expiry time has already passed."
    for constraint in r.constraints:
        if constraint.operator not in OPERATORS:
            yield f'"{constraint.operator}" is not a constraint operator.'
        elif not constraint.attribute and constraint.operator != DISTINCT_HOSTS:
            yield "A constraint needs an attribute."
        elif problem := operand_problem(constraint.operator, constraint.value):
            yield f'The value "{constraint.value}" will not do: {problem}.'
