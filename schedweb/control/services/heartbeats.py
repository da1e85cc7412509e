"""Nodes' heartbeats. One counts as missed only if every web server could have received it.

A heartbeat that comes in time is noted in memory, so it waits for no lock. Once a second each
server stores those, and with them a `WebServer` row that says for which span of time it has stored
all. A node lapses only when that span, on every server, covers its deadline and a whole period.
So a server that dies with heartbeats in memory loses nothing that matters.
"""

import threading
from collections import defaultdict
from contextlib import suppress

from django.conf import settings
from django.db.models import Max, Min, QuerySet

from schedweb.control import access, clock
from schedweb.control.access import Ability, Actor, NoSuchCluster
from schedweb.control.models import Cluster, Node, WebServer
from schedweb.control.services.nodes import node_set_status
from schedweb.control.store import queries
from schedweb.control.store.database import unsynced_write
from schedweb.control.write.transaction import Write, cluster_lock, refuse_mirror
from schedweb.engine import Change, nodes

LISTEN_SECONDS = 1.0
LONGEST_DELAY = 2.0  # after which a machine may have given up on its request


class Listener:
    """What this process has heard from machines and not yet stored, and for which span of time."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.listening_since = self.heard_until = clock.now()
        self._lock = threading.Lock()
        self._unsaved: dict[int, dict[str, float]] = defaultdict(dict)  # by cluster and node
        self._last_saved: dict[int, dict[str, float]] = {}
        self._others: dict[tuple[str, float, float], float] = {}  # rows, and when first seen so

    def note_heartbeat(self, cluster: Cluster, node_id: str, at: float) -> None:
        with self._lock:
            self._unsaved[cluster.pk][node_id] = at

    def last_heartbeat(self, row: Node) -> float | None:
        """The row's, or one that was not stored yet when the row was read."""
        with self._lock:
            noted = [each.get(row.cluster_id, {}) for each in (self._unsaved, self._last_saved)]
        times = (row.heartbeat_at, *(of_cluster.get(row.node_id) for of_cluster in noted))
        return max(filter(None, times), default=None)

    def note_heard(self, until: float) -> None:
        """Every heartbeat that arrived before this time has been handled. Call it often."""
        if clock.now() - self.heard_until > LONGEST_DELAY:
            self.note_gap()
        self.heard_until = until

    def note_gap(self) -> None:
        """A heartbeat may have been lost just now, so every node gets a whole period."""
        self.listening_since = clock.now()

    def store(self) -> None:
        until = self.heard_until  # first, so that it covers nothing that is not stored below
        with self._lock:
            unsaved, self._unsaved = self._unsaved, defaultdict(dict)
            self._last_saved = unsaved
        try:
            for cluster_id, heard_at in unsaved.items():
                cluster = Cluster(pk=cluster_id)
                with suppress(NoSuchCluster), unsynced_write(), cluster_lock(cluster) as row:
                    queries.save_node_heartbeats(row.pk, heard_at, _period(row))
            if Cluster.objects.filter(heartbeat_ttl__isnull=False).exists():
                self._store_span(until)
            else:
                self._others.clear()
        except Exception:
            self.note_gap()
            raise

    def leave(self) -> None:
        """Call it as the server stops. Its machines get a whole period to find another."""
        with unsynced_write():
            if WebServer.objects.filter(name=self.name).delete()[0]:
                WebServer.objects.update(listening_since=clock.now())

    def _store_span(self, until: float) -> None:
        gone = self._silent_servers()
        with unsynced_write():
            if gone:
                self.note_gap()
                WebServer.objects.filter(name__in=gone).delete()
            queries.save_web_server(self.name, self.listening_since, until)

    def _silent_servers(self) -> list[str]:
        """Those whose rows have stood still for a lease, by our clock, since theirs may be off."""
        now, rows = clock.now(), WebServer.objects.exclude(name=self.name)
        spans = rows.values_list("name", "listening_since", "heard_until")
        self._others = {span: self._others.get(span, now) for span in spans}
        longest = settings.LEASE_SECONDS + LISTEN_SECONDS
        return [name for (name, _, _), seen in self._others.items() if now - seen > longest]


listener = Listener()


def node_heartbeat(*, cluster: Cluster, user: Actor, node_id: str) -> float | None:
    """Note that a node is alive, and return the seconds within which it must say so again.

    A node is watched from its first heartbeat. Only one that was not ready raises the index.
    """
    access.require(user, Ability.REPORT, cluster)
    access.require_node(user, cluster, node_id)
    refuse_mirror(cluster)
    status, due = queries.node_watch(cluster.pk, node_id)
    now, ttl = clock.now(), _period(cluster)
    may_lapse = ttl and due is not None and now >= max(due, listener.listening_since + ttl)
    if status == "ready" and not may_lapse:
        listener.note_heartbeat(cluster, node_id, now)
        return ttl
    with unsynced_write(), cluster_lock(cluster) as row:  # so that it cannot cross with a lapse
        queries.save_node_heartbeats(row.pk, {node_id: clock.now()}, _period(row))
        status, _ = queries.node_watch(row.pk, node_id)
    if status != "ready":
        node_set_status(cluster=cluster, user=user, node_id=node_id, status="ready")
    return _period(row)


def heartbeats_restart(cluster: Cluster, ttl: float | None) -> None:
    """Give each watched node a whole period, or end the watch if there is none. Hold the lock."""
    watched = Node.objects.filter(cluster=cluster, heartbeat_due__isnull=False)
    watched.update(heartbeat_due=clock.now() + ttl if ttl else None)


def heartbeats_missed(cluster: Cluster, now: float) -> QuerySet[Node]:
    span = WebServer.objects.aggregate(since=Max("listening_since"), until=Min("heard_until"))
    ttl = cluster.heartbeat_ttl
    if ttl is None or span["until"] is None or span["until"] - span["since"] < ttl:
        return Node.objects.none()
    return Node.objects.filter(cluster=cluster, heartbeat_due__lte=min(now, span["until"]))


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
