"""Each process keeps a snapshot of each cluster that it has read, and reads only newer rows.

Together they take about `CACHE_MB` at most. The one in use stays, however large it is.
"""

import random
import threading
import time
from dataclasses import dataclass, field
from functools import cache, partial
from math import inf

from django.conf import settings
from django.db import connection, transaction

from schedweb.control.access import NoSuchCluster
from schedweb.control.models import Cluster
from schedweb.control.store import database
from schedweb.control.store.footprint import megabytes_of
from schedweb.control.store.load import load_all, load_since
from schedweb.control.store.past import past_snapshot
from schedweb.control.store.queries import cluster_by_id
from schedweb.domain.scope import Scope
from schedweb.engine import Snapshot, Views, views_of

MOST_VIEWS = 8  # in all clusters together
MEASURE_SECONDS = 5.0  # between estimates of a snapshot that keeps changing


@dataclass(frozen=True, slots=True)
class Indexed:
    """A snapshot, and the write that it reflects."""

    index: int
    stamp: str
    snapshot: Snapshot


@dataclass(slots=True, eq=False)
class _Slot:
    """What this process has cached of one cluster."""

    committed: Indexed | None = None
    staged: Indexed | None = None  # by a write that may yet be rolled back
    used_at: float = 0
    measured_at: float = -inf
    loading: threading.Lock = field(default_factory=threading.Lock)
    advanced: threading.Condition = field(default_factory=threading.Condition)


_megabytes: dict[_Slot, float] = {}  # of the slots that hold a snapshot
_accounting = threading.RLock()
_views: dict[tuple[int, Scope], Views] = {}  # the least recently used first


@cache
def _slot(cluster_id: int) -> _Slot:
    return _Slot()


def snapshot_of(cluster: Cluster) -> Snapshot:
    """The cluster as of this row or later. If the process has that already, it costs no query.

    For a cluster that was opened at a past moment, it is exactly that moment's. For one with a
    scope it lists only the work in that, so decide on an `indexed_snapshot` instead.
    """
    if cluster.scope:
        return views_for(cluster, _indexed(cluster, False).snapshot).own
    return _indexed(cluster, False).snapshot


def indexed_snapshot(cluster: Cluster, *, locked: bool = False) -> Indexed:
    """With `locked`, the caller holds the cluster's lock, so nothing newer can exist.

    For a cluster with a scope, all other work is there under aliases.
    """
    found = _indexed(cluster, locked)
    if cluster.scope:
        return Indexed(found.index, found.stamp, views_for(cluster, found.snapshot).anonymous)
    return found


def views_for(cluster: Cluster, whole: Snapshot) -> Views:
    aliases = cluster.aliases
    assert aliases is not None
    key = cluster.pk, aliases.scope
    views = views_of(whole, aliases, _views.get(key))
    with _accounting:
        _views.pop(key, None)
        _views[key] = views
        if len(_views) > MOST_VIEWS:
            del _views[next(iter(_views))]
    return views


def _indexed(cluster: Cluster, locked: bool) -> Indexed:
    slot = _slot(cluster.pk)
    slot.used_at = time.monotonic()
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
    slot.staged = staged = Indexed(cluster.index, cluster.stamp, snapshot)
    transaction.on_commit(partial(_keep, slot, staged))


def wait_past(cluster_id: int, index: int, seconds: float) -> None:
    """Wait that long at most for this process to have a later write than `index`."""
    slot = _slot(cluster_id)
    with slot.advanced:
        slot.advanced.wait_for(lambda: _index(slot) > index, seconds)


def cached_megabytes() -> float:
    with _accounting:
        return sum(_megabytes.values())


def forget(cluster_id: int) -> None:
    _empty(_slot(cluster_id))
    with _accounting:
        for key in [key for key in _views if key[0] == cluster_id]:
            del _views[key]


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
    if (now := time.monotonic()) - slot.measured_at >= MEASURE_SECONDS:
        slot.measured_at = now
        _make_room(slot, megabytes_of(newer.snapshot))


def _make_room(slot: _Slot, megabytes: float) -> None:
    """Drop the less recently used of two others, chosen at random, until all fit.

    With strictly the least recent, clusters that are used in turn would all miss once one did.
    """
    with _accounting:
        _megabytes[slot] = megabytes
        while cached_megabytes() > settings.CACHE_MB and len(_megabytes) > 1:
            others = [other for other in _megabytes if other is not slot]
            _empty(min(random.choices(others, k=2), key=lambda other: other.used_at))


def _empty(slot: _Slot) -> None:
    with _accounting:
        slot.committed = slot.staged = None
        slot.measured_at = -inf
        _megabytes.pop(slot, None)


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
