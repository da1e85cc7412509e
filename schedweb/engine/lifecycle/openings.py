"""The nodes on which a change may have made room for waiting work."""

from collections.abc import Iterator
from typing import NamedTuple

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.reservation import Hold
from schedweb.engine.placement.volume_use import is_left_behind
from schedweb.engine.state.change import Change
from schedweb.engine.state.occupancy import DEVICES
from schedweb.engine.state.snapshot import Snapshot


class Opened(NamedTuple):
    changed: set[str]  # the ready nodes that are new, or not as they were
    freed: set[str]  # the nodes with more room, or more to evict
    ended: list[Allocation]


def opened_by(before: Snapshot, after: Snapshot, change: Change) -> Opened:
    ended = [new for old, new in _rewritten(before, change) if new.ended and not old.ended]
    if after.volumes and after.policy.server:  # these gave up a place at a CSI plugin's limit
        pairs = _rewritten(before, change)
        ended += [new for old, new in pairs if is_left_behind(old) and not is_left_behind(new)]
    freed = {allocation.node_id for allocation in ended}
    freed |= _holds_given_up(before, after, change) | _opened_to_eviction(before, after, change)
    return Opened(set(changed_and_ready(before, change)), freed, ended)


def changed_and_ready(before: Snapshot, change: Change) -> list[str]:
    if change.volumes:  # a volume can open any node to the work that asks for it
        known = {node.id: node for node in before.nodes} | change.nodes
        return [id for id, node in known.items() if node.state == "ready"]
    nodes = change.nodes.items()
    return [id for id, node in nodes if node.state == "ready" and node != before.nodes.get(id)]


def _holds_given_up(before: Snapshot, after: Snapshot, change: Change) -> set[str]:
    """The nodes with more room because a reservation changed."""
    return {
        id
        for id in {hold.node_id for hold in _earlier_holds(before, change)}
        if id in before.nodes.row and id in after.nodes.row
        if (
            after.used[:DEVICES, after.nodes.row[id]] < before.used[:DEVICES, before.nodes.row[id]]
        ).any()
    }


def _opened_to_eviction(before: Snapshot, after: Snapshot, change: Change) -> set[str]:
    """The nodes where an allocation's priority fell, or a hold stopped shielding it."""
    demoted = {
        new.node_id for old, new in _rewritten(before, change) if new.priority < old.priority
    }
    kept = {hold.id for reservation in change.reservations.values() for hold in reservation.holds}
    return demoted | {
        hold.node_id
        for hold in _earlier_holds(before, change)
        if hold.id not in kept
        and any(a.hold_id == hold.id for a in after.occupancy(hold.node_id).allocations)
    }


def newly_held_for(snapshot: Snapshot, key: JobKey, change: Change) -> set[str]:
    job = snapshot.jobs.get(key)
    owned = (r for r in change.reservations.values() if job and r.is_owned_by(job))
    return {hold.node_id for reservation in owned for hold in reservation.holds}


def _rewritten(before: Snapshot, change: Change) -> Iterator[tuple[Allocation, Allocation]]:
    for id, new in change.allocations.items():
        if old := before.allocations_of(new.job).get(id):
            yield old, new


def _earlier_holds(before: Snapshot, change: Change) -> Iterator[Hold]:
    for name in change.reservations.keys() & before.reservations.keys():
        yield from before.reservations[name].holds
