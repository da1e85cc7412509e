"""Each process keeps a snapshot of each cluster that it has read, and reads only newer rows."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache, partial

from django.db import connection, transaction

from schedweb.control.access import NoSuchCluster
from schedweb.control.models import Cluster
from schedweb.control.store import database
from schedweb.control.store.load import load_all, load_since
from schedweb.control.store.past import past_snapshot
from schedweb.control.store.queries import cluster_by_id
from schedweb.engine import Snapshot

CACHED_CLUSTERS = 64


@dataclass(frozen=True, slots=True)
class Indexed:
    """A snapshot, and the write that it reflects."""

    index: int
    stamp: str
    snapshot: Snapshot


@dataclass(slots=True)
class _Slot:
    """What this process has cached of one cluster."""

    committed: Indexed | None = None
    staged: Indexed | None = None  # by a write that may yet be rolled back
    loading: threading.Lock = field(default_factory=threading.Lock)
    advanced: threading.Condition = field(default_factory=threading.Condition)


@lru_cache(maxsize=CACHED_CLUSTERS)
def _slot(cluster_id: int) -> _Slot:
    return _Slot()


def snapshot_of(cluster: Cluster) -> Snapshot:
    """The cluster as of this row or later. If the process has that already, it costs no query.

    For a cluster that was opened at a past moment, it is exactly that moment's.
    """
    return indexed_snapshot(cluster).snapshot


def indexed_snapshot(cluster: Cluster, *, locked: bool = False) -> Indexed:
    """With `locked`, the caller holds the cluster's lock, so nothing newer can exist."""
    slot = _slot(cluster.pk)
    if cluster.past:
        if (latest := slot.committed) and latest.stamp == cluster.stamp:
            return latest
        then = past_snapshot(cluster.pk, cluster.index, cluster.stamp)
        return Indexed(cluster.index, cluster.stamp, then)
    if cached := _cached(slot, cluster, locked):
        return cached
    with slot.loading:  # many requests may find it stale at once; one reads for them all
        base = slot.committed
        if cached := _cached(slot, cluster, locked):
            return cached
        if base and base.index >= cluster.index:  # the database was restored to an earlier day
            base = slot.committed = None
        loaded = _load(cluster, base)
        if not connection.in_atomic_block:  # in a transaction it may include uncommitted writes
            _keep(slot, loaded)
        elif locked:
            transaction.on_commit(partial(_keep, slot, loaded))
        return loaded


def load_afresh(cluster: Cluster) -> Snapshot:
    return _load(cluster, None).snapshot


def stage(cluster: Cluster, snapshot: Snapshot) -> None:
    """Offer the result of a write that is about to commit.

    Only a reader who finds this write's stamp in the database takes it, which proves the commit.
    The next writer therefore has it at once, without waiting for this thread to run again.
    """
    slot = _slot(cluster.pk)
    slot.staged = Indexed(cluster.index, cluster.stamp, snapshot)
    transaction.on_commit(partial(_keep, slot, slot.staged))


def wait_past(cluster_id: int, index: int, seconds: float) -> None:
    """Wait that long at most for this process to have a later write than `index`."""
    slot = _slot(cluster_id)
    with slot.advanced:
        slot.advanced.wait_for(lambda: _index(slot) > index, seconds)


def forget(cluster_id: int) -> None:
    slot = _slot(cluster_id)
    slot.committed = slot.staged = None


def _cached(slot: _Slot, cluster: Cluster, locked: bool) -> Indexed | None:
    staged, committed = slot.staged, slot.committed
    if committed and committed.index > cluster.index and not locked:
        return committed
    return next((c for c in (staged, committed) if c and c.stamp == cluster.stamp), None)


def _keep(slot: _Slot, newer: Indexed) -> None:
    with slot.advanced:
        if _index(slot) <= newer.index:
            slot.committed = newer
            slot.advanced.notify_all()


def _index(slot: _Slot) -> int:
    committed = slot.committed
    return committed.index if committed else -1


def _load(cluster: Cluster, base: Indexed | None) -> Indexed:
    with database.consistent_read():
        if (row := cluster_by_id(cluster.pk)) is None:
            raise NoSuchCluster(cluster.name)
        if base and base.index >= row.horizon:
            start, change = base.snapshot, load_since(row, base.index)
        else:
            start, change = Snapshot(), load_all(row)
    return Indexed(row.index, row.stamp, start.apply(change))
