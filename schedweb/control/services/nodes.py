"""Nodes: adding them, their state and drains."""

import re
from collections.abc import Callable, Sequence

from schedweb.control import access, revisions
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster
from schedweb.control.selectors.node_plans import ImportPlan, import_plan
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.write.transaction import Operation, Outcome, Write, cluster_write
from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.node import Node, NodeStatus
from schedweb.engine import Change, Snapshot, nodes
from schedweb.explain.words import count, duration, listing
from schedweb.formats.inventory import Inventory, differences

MOST_AUDITED = 1000  # names in one entry


def nodes_preview(*, cluster: Cluster, user: Actor, inventory: Inventory) -> ImportPlan:
    """What importing would add, change and stop."""
    access.require(user, Ability.READ, cluster)
    return import_plan(snapshot_of(cluster), inventory)


def nodes_import(
    *, cluster: Cluster, user: Actor, inventory: Inventory, seen: str = "", may_stop: bool = True
) -> ImportPlan:
    """Add or update the inventory's nodes and volumes, and say what that did.

    `seen` is the token of a preview, which must still be true. A caller that shows no preview
    passes `may_stop=False`.
    """
    with cluster_write(cluster, user) as write:
        plan = import_plan(write.snapshot, inventory)
        if seen:
            revisions.require(seen, plan.revision)
        if plan.stopping and not may_stop:
            raise Refused(
                f"This would stop {count(len(plan.stopping), 'allocation')}."
                " Import it on the cluster's Nodes page, which shows what becomes of them."
            )
        _import(write, plan)
    return plan


def nodes_add_numbered(
    *, cluster: Cluster, user: Actor, name: str, numbered_from: Callable[[int], Inventory]
) -> tuple[Node, ...]:
    """Add `name-01`, `name-02` and so on, or go on from the highest such number in the cluster."""
    access.require(user, Ability.OPERATE, cluster)
    present = snapshot_of(cluster).nodes
    numbered = (re.fullmatch(rf"{re.escape(name)}-([0-9]{{1,9}})", node.name) for node in present)
    first = 1 + max((int(match[1]) for match in numbered if match), default=0)
    ids, inventory = {node.id for node in present}, numbered_from(first)
    # A node that was renamed still has the id that came from its number.
    while taken := [n for n, node in enumerate(inventory.nodes, first) if node.id in ids]:
        inventory = numbered_from(first := taken[-1] + 1)
    with cluster_write(cluster, user) as write:
        found = import_plan(write.snapshot, inventory)
        if len(found.added) < len(inventory.nodes):
            raise Conflict("Someone else has just added nodes by that name. Look, and try again.")
        _import(write, found)
    return inventory.nodes


def nodes_register(*, cluster: Cluster, user: Actor, machines: Sequence[Node]) -> Outcome:
    """Add or update nodes by their ids. A known one keeps its drain and eligibility."""
    with cluster_write(cluster, user) as write:
        known = write.snapshot.nodes.get(machines[0].id) if len(machines) == 1 else None
        write.apply(nodes.register(write.snapshot, machines, write.now))
        detail = "; ".join(map(str, differences(known, machines[0]))) if known else ""
        write.audit("nodes.register", _names(machines, 3), detail)
    return write.outcome()


def node_set_status(*, cluster: Cluster, user: Actor, node_id: str, status: NodeStatus) -> Outcome:
    access.require_node(user, cluster, node_id)

    def set_status(snapshot: Snapshot, now: float) -> Change:
        return nodes.set_status(snapshot, node_id, status, now)

    return _change(cluster, user, node_id, set_status, "node.status", status, Ability.REPORT)


def node_set_eligibility(*, cluster: Cluster, user: Actor, node_id: str, eligible: bool) -> Outcome:
    def set_eligibility(snapshot: Snapshot, now: float) -> Change:
        return nodes.set_eligibility(snapshot, node_id, eligible)

    detail = "eligible" if eligible else "ineligible"
    return _change(cluster, user, node_id, set_eligibility, "node.eligibility", detail)


def node_drain(
    *,
    cluster: Cluster,
    user: Actor,
    node_id: str,
    deadline: float | None,
    ignore_system_jobs: bool = False,
) -> Outcome:
    """`deadline` is in seconds from now: None waits for ever, and zero or less forces it."""

    def drain(snapshot: Snapshot, now: float) -> Change:
        return nodes.drain(snapshot, node_id, now, deadline, ignore_system_jobs)

    detail = "no deadline" if deadline is None else f"within {duration(max(deadline, 0))}"
    return _change(cluster, user, node_id, drain, "node.drain", detail)


def node_cancel_drain(
    *, cluster: Cluster, user: Actor, node_id: str, mark_eligible: bool = True
) -> Outcome:
    def cancel(snapshot: Snapshot, now: float) -> Change:
        return nodes.cancel_drain(snapshot, node_id, mark_eligible)

    return _change(cluster, user, node_id, cancel, "node.cancel-drain")


def node_remove(*, cluster: Cluster, user: Actor, node_id: str) -> Outcome:
    return _change(
        cluster, user, node_id, lambda s, now: nodes.remove(s, node_id, now), "node.remove"
    )


def _import(write: Write, plan: ImportPlan) -> None:
    if plan.nodes:
        write.apply(nodes.register(write.snapshot, plan.nodes, write.now))
    if plan.volumes:
        write.apply(Change.of(*plan.volumes))
        titles = [change.title for change in plan.volume_changes]
        write.audit("volumes.import", listing(titles, limit=3), listing(titles, limit=MOST_AUDITED))
    parts = {"Added": plan.added, "Changed": [change.node for change in plan.changed]}
    named = [f"{verb}: {_names(those, MOST_AUDITED)}." for verb, those in parts.items() if those]
    write.audit("nodes.import", _names(plan.nodes, 3), " ".join([f"{plan.summary}.", *named]))


def _names(machines: Sequence[Node], limit: int) -> str:
    return listing([node.name for node in machines], limit=limit) or "no nodes"


def _change(
    cluster: Cluster,
    user: Actor,
    node_id: str,
    operation: Operation,
    action: str,
    detail: str = "",
    ability: Ability = Ability.OPERATE,
) -> Outcome:
    with cluster_write(cluster, user, ability) as write:
        name = write.snapshot.node(node_id).name
        if change := operation(write.snapshot, write.now):
            write.apply(change)
            write.audit(action, name, detail)
    return write.outcome()
