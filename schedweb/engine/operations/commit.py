"""Whether a decision still stands, now that the cluster may have moved on."""

import numpy as np

from schedweb.engine.evaluation.decision import Decision
from schedweb.engine.evaluation.reserving import stand_in
from schedweb.engine.lifecycle.waking import could_help, may_be_unblocked, wake
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.placement.rules import RULES
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot


def rebase(decision: Decision, decided_on: Snapshot, current: Snapshot) -> Change | None:
    """The change to commit on `current`, or None if the decision must be made again."""
    if current is decided_on:
        return decision.change
    conditions = (_is_unchanged, _targets_are_unchanged, _rules_still_allow)
    if not all(holds(decision, decided_on, current) for holds in conditions):
        return None
    change = Change()
    change.absorb(decision.change)
    # Room that appeared during the attempt woke nobody, as this work was not yet parked.
    if entry := change.waiting.get(decision.job):
        anywhere = may_be_unblocked(entry, decided_on, current)
        better = current.nodes.row if anywhere else _better_nodes(decided_on, current)
        if better and could_help(current.apply(change), entry, better, decided_on):
            change.put(wake(entry))
    return change


def _is_unchanged(decision: Decision, before: Snapshot, current: Snapshot) -> bool:
    """Whether the job, and all else that the decision writes over, is as the decision saw it."""
    key, change = decision.job, decision.change
    if before.policy != current.policy or before.jobs.get(key) != current.jobs.get(key):
        return False
    if before.volumes is not current.volumes and before.volumes != current.volumes:
        return False  # `local` rules read them too
    then, now = before.deployments.get(key), current.deployments.get(key)
    if then != now and (change.deployments or not then or not now or then.status != now.status):
        return False
    reservations = {allocation.reservation for allocation in decision.placements}
    if key.is_reservation:
        reservations.add(key.id)
    return (
        current.allocations_of(key).keys() <= before.allocations_of(key).keys()
        and all(before.reservations.get(n) == current.reservations.get(n) for n in reservations)
        and before.agrees_with(current, change)
    )


def _targets_are_unchanged(decision: Decision, before: Snapshot, current: Snapshot) -> bool:
    """Whether every target node is as it was, with nothing new on it. If so, `local` rules hold."""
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


def _rules_still_allow(decision: Decision, before: Snapshot, current: Snapshot) -> bool:
    """Make the placements again on `current`, asking the rules that look beyond one node."""
    key = decision.job
    rules = [rule for rule in RULES if not rule.local and rule.inputs_changed(key, before, current)]
    reservation = current.reservations.get(key.id) if key.is_reservation else None
    job = stand_in(reservation) if reservation else current.jobs.get(key)
    if not rules or job is None:
        return True
    proposed = ProposedUsage(current, job)
    if not decision.placements:
        # Holds cannot be replayed as allocations, so a decision that takes any is made again.
        takes_holds = any(each.holds for each in decision.change.reservations.values())
        groups = (PlacementContext(proposed, group) for group in job.groups if takes_holds)
        return not any(rule.applies_to(context) for context in groups for rule in rules)

    contexts = {}
    for version, name in {(a.version, a.group) for a in decision.placements}:
        placed_job = current.job_version(key, version) or current.stable_jobs.get(key)
        if placed_job is None or (group := placed_job.group(name)) is None:
            return False
        contexts[version, name] = PlacementContext(proposed, group, placed_job)
    if not any(rule.applies_to(context) for context in contexts.values() for rule in rules):
        return True

    for id, new in decision.change.allocations.items():
        if (old := current.allocations_of(new.job).get(id)) and not new.live:
            proposed.release(old)
    for allocation in decision.placements:
        context = contexts[allocation.version, allocation.group]
        previous = current.allocations_of(key).get(allocation.previous_id)
        context.request = Request(allocation.index, previous, allocation.canary)
        row = current.nodes.row[allocation.node_id]
        if not all(rule.still_allows(context, row) for rule in rules if rule.applies_to(context)):
            return False
        proposed.add(allocation, row)
    return True


def _better_nodes(before: Snapshot, current: Snapshot) -> list[str]:
    """The nodes that are new, changed or have more room."""
    if current.nodes.row is not before.nodes.row:
        return list(current.nodes.row)
    better = (current.used < before.used).any(axis=0) | (current.nodes.ready & ~before.nodes.ready)
    return [current.nodes[row].id for row in np.flatnonzero(better).tolist()]
