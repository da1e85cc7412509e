"""Nodes' heartbeats. One counts as missed only if a web server was up to receive it.

Web servers record a `ProcessHeartbeat`, and no node lapses whose deadline is later than that.
The first server to record one after a gap gives every node a whole new period.
"""

from contextlib import suppress

from django.db.models import QuerySet, Subquery

from schedweb.control import access, clock
from schedweb.control.access import Ability, Actor, NoSuchCluster
from schedweb.control.models import Cluster, Node, ProcessHeartbeat
from schedweb.control.services.nodes import node_set_status
from schedweb.control.store.database import unsynced_write
from schedweb.control.store.queries import save_node_heartbeat
from schedweb.control.store.snapshots import indexed_snapshot
from schedweb.control.write.transaction import Write, cluster_lock, refuse_mirror
from schedweb.engine import Change, nodes

LISTEN_SECONDS = 1.0
_LONGEST_GAP = 3 * LISTEN_SECONDS


def node_heartbeat(*, cluster: Cluster, user: Actor, node_id: str) -> float | None:
    """Note that a node is alive, and return the seconds within which it must say so again.

    A node is watched from its first heartbeat. Only one that was not ready raises the index.
    """
    access.require(user, Ability.REPORT, cluster)
    access.require_node(user, cluster, node_id)
    refuse_mirror(cluster)
    with cluster_lock(cluster) as row:  # so that it cannot cross with the node's lapse
        ready = indexed_snapshot(row, locked=True).snapshot.node(node_id).status == "ready"
        now, ttl = clock.now(), _period(row)
        save_node_heartbeat(cluster.pk, node_id, now, now + ttl if ttl else None)
        if not ready:
            node_set_status(cluster=cluster, user=user, node_id=node_id, status="ready")
    return ttl


def heartbeats_listen(*, resuming: bool = False) -> None:
    """Record that a web server is up. With `resuming`, it has just started or had an outage."""
    now, watching = clock.now(), list(Cluster.objects.filter(heartbeat_ttl__isnull=False))
    if not watching:
        return
    if resuming or not ProcessHeartbeat.seen_since(ProcessHeartbeat.WEB, now - _LONGEST_GAP):
        for cluster in watching:
            with suppress(NoSuchCluster), cluster_lock(cluster) as row:
                heartbeats_restart(row, _period(row))
        ProcessHeartbeat.record(ProcessHeartbeat.WEB, now)
        return
    with unsynced_write():
        # Never backwards, or a server whose clock is behind would make the others see a gap.
        ProcessHeartbeat.objects.filter(pk=ProcessHeartbeat.WEB, at__lt=now).update(at=now)


def heartbeats_restart(cluster: Cluster, ttl: float | None) -> None:
    """Give each watched node a whole period, or end the watch if there is none. Hold the lock."""
    watched = Node.objects.filter(cluster=cluster, heartbeat_due__isnull=False)
    watched.update(heartbeat_due=clock.now() + ttl if ttl else None)


def heartbeats_missed(cluster: Cluster, now: float) -> QuerySet[Node]:
    heard_until = Subquery(ProcessHeartbeat.objects.filter(pk=ProcessHeartbeat.WEB).values("at"))
    due = Node.objects.filter(cluster=cluster, heartbeat_due__lte=now)
    return due.filter(heartbeat_due__lte=heard_until)


def heartbeats_lapse(write: Write) -> None:
    """Mark the nodes that have been silent for too long as down, or else as disconnected."""
    lapsed = heartbeats_missed(write.cluster, write.now)
    change = Change()
    for node_id in lapsed.exclude(status__in=("down", "disconnected")).values_list(
        "node_id", flat=True
    ):
        change.absorb(nodes.set_status(write.snapshot, node_id, "disconnected", write.now))
        node = change.nodes[node_id]
        write.audit("node.status", node.name, f"{node.status}: its heartbeat lapsed")
    lapsed.update(heartbeat_due=None)
    if change:
        write.apply(change)


def _period(cluster: Cluster) -> float | None:
    return cluster.heartbeat_ttl if cluster.mode == "reported" else None
