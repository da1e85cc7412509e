"""Whether a decision still stands, now that the cluster may have moved on."""

import numpy as np

from schedweb.engine.evaluation.decision import Decision
from schedweb.engine.lifecycle.waking import could_help, wake
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot


def rebase(decision: Decision, decided_on: Snapshot, current: Snapshot) -> Change | None:
    """The change to commit on `current`, or None if the decision must be made again."""
    if current is decided_on:
        return decision.change
    if not _is_unchanged(decision, decided_on, current) or not _has_room(
        decision, decided_on, current
    ):
        return None
    change = Change()
    change.absorb(decision.change)
    # Room that appeared during the attempt woke nobody, as this work was not yet parked.
    if entry := change.waiting.get(decision.job):
        better = _better_nodes(decided_on, current)
        if better and could_help(current.apply(change), entry, better, decided_on):
            change.put(wake(entry))
    return change


def _is_unchanged(decision: Decision, before: Snapshot, current: Snapshot) -> bool:
    """Whether the job, and all else that the decision writes over, is as the decision saw it."""
    key, change = decision.job, decision.change
    if before.policy != current.policy or before.jobs.get(key) != current.jobs.get(key):
        return False
    then, now = before.deployments.get(key), current.deployments.get(key)
    if then != now and (change.deployments or not then or not now or then.status != now.status):
        return False
    reservations = {*change.reservations, *(a.reservation for a in decision.placements)}
    if key.is_reservation:
        reservations.add(key.id)
    return (
        current.allocations_of(key).keys() <= before.allocations_of(key).keys()
        and all(before.reservations.get(n) == current.reservations.get(n) for n in reservations)
        and all(
            before.allocations_of(a.job).get(id) == current.allocations_of(a.job).get(id)
            for id, a in change.allocations.items()
        )
    )


def _has_room(decision: Decision, before: Snapshot, current: Snapshot) -> bool:
    """Whether every target node is as it was, with no tenant that the decision did not see."""
    holds = (hold for r in decision.change.reservations.values() for hold in r.holds)
    targets = {a.node_id for a in decision.placements} | {hold.node_id for hold in holds}
    for node_id in targets:
        then, now = before.occupancy(node_id), current.occupancy(node_id)
        if before.nodes.get(node_id) != current.nodes.get(node_id):
            return False
        if now is not then and not (
            {a.id for a in now.allocations} <= {a.id for a in then.allocations}
            and {held.hold.id for held in now.holds} <= {held.hold.id for held in then.holds}
        ):
            return False
    return True


def _better_nodes(before: Snapshot, current: Snapshot) -> list[str]:
    """The nodes that are new, changed or have more room."""
    if current.nodes.row is not before.nodes.row:
        return list(current.nodes.row)
    better = (current.used < before.used).any(axis=0) | (current.nodes.ready & ~before.nodes.ready)
    return [current.nodes[row].id for row in np.flatnonzero(better).tolist()]
