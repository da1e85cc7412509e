"""Nodes: adding them, their state, drains and heartbeats."""

from collections.abc import Sequence

from schedweb.control import access, clock, models
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster
from schedweb.control.snapshots import indexed_snapshot, snapshot_of
from schedweb.control.store import sql
from schedweb.control.write import (
    Operation,
    Outcome,
    Write,
    cluster_lock,
    cluster_write,
    refuse_mirror,
)
from schedweb.domain.node import Node, NodeStatus
from schedweb.engine.change import Change
from schedweb.engine.lifecycle import nodes
from schedweb.engine.snapshot import Snapshot
from schedweb.explain.words import count, duration
from schedweb.formats.inventory import Inventory, Preview, preview


def nodes_preview(*, cluster: Cluster, user: Actor, inventory: Inventory) -> Preview:
    """What importing would add and change."""
    access.require(user, Ability.READ, cluster)
    return preview(inventory, snapshot_of(cluster).nodes)


def nodes_import(*, cluster: Cluster, user: Actor, inventory: Inventory) -> Preview:
    """Add or update the inventory's nodes, and say which was which."""
    with cluster_write(cluster, user) as write:
        found = preview(inventory, write.snapshot.nodes)
        if found.nodes:
            write.apply(nodes.register(write.snapshot, found.nodes, write.now))
        write.audit("nodes.import", count(len(found.nodes), "node"), found.summary)
    return found


def nodes_register(*, cluster: Cluster, user: Actor, machines: Sequence[Node]) -> Outcome:
    """Add or update nodes by their ids. A known one keeps its drain and eligibility."""
    with cluster_write(cluster, user) as write:
        write.apply(nodes.register(write.snapshot, machines, write.now))
        target = machines[0].name if len(machines) == 1 else count(len(machines), "node")
        write.audit("nodes.register", target)
    return write.outcome()


def node_set_status(*, cluster: Cluster, user: Actor, node_id: str, status: NodeStatus) -> Outcome:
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


def node_heartbeat(*, cluster: Cluster, user: Actor, node_id: str) -> float | None:
    """Note that a node is alive, and return the seconds within which it must say so again.

    A node is watched from its first heartbeat. Only one that was not ready raises the index.
    """
    access.require(user, Ability.REPORT, cluster)
    refuse_mirror(cluster)
    with cluster_lock(cluster) as row:  # so that it cannot cross with the node's lapse
        ready = indexed_snapshot(row, locked=True).snapshot.node(node_id).status == "ready"
        now, ttl = clock.now(), row.heartbeat_ttl if row.mode == "reported" else None
        sql.execute(
            "UPDATE control_node SET heartbeat_at = %s, heartbeat_due = %s"
            " WHERE cluster_id = %s AND node_id = %s",
            *(now, now + ttl if ttl else None, cluster.pk, node_id),
        )
        if not ready:
            node_set_status(cluster=cluster, user=user, node_id=node_id, status="ready")
    return ttl


def heartbeats_lapse(write: Write) -> None:
    """Mark down the nodes that have been silent for too long."""
    lapsed = models.Node.objects.filter(cluster=write.cluster, heartbeat_due__lte=write.now)
    change = Change()
    for node_id in lapsed.exclude(status="down").values_list("node_id", flat=True):
        change.absorb(nodes.set_status(write.snapshot, node_id, "down", write.now))
        write.audit("node.status", change.nodes[node_id].name, "down: its heartbeat lapsed")
    lapsed.update(heartbeat_due=None)
    if change:
        write.apply(change)


def heartbeats_excuse() -> None:
    """Give every watched node a whole period: none could be heard while the server was away."""
    for cluster in Cluster.objects.filter(heartbeat_ttl__isnull=False):
        watched = models.Node.objects.filter(cluster=cluster, heartbeat_due__isnull=False)
        with cluster_lock(cluster):
            watched.update(heartbeat_due=clock.now() + (cluster.heartbeat_ttl or 0))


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
