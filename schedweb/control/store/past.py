"""Snapshots of past writes, rebuilt from the journal. Each process keeps the last few."""

import threading
from collections import OrderedDict
from typing import NamedTuple

from schedweb.control.models import Checkpoint, JournalEntry
from schedweb.control.store.database import consistent_read
from schedweb.control.store.journal import load_change
from schedweb.domain.errors import NotFound
from schedweb.engine import Snapshot

CACHED_SNAPSHOTS = 3
CACHED_SECONDS = 600  # after the last one was rebuilt; each takes as much memory as the present


class OutsideHistory(NotFound):
    """The moment is not one that the journal holds."""


class _Write(NamedTuple):
    cluster_id: int
    number: int  # its index
    stamp: str


_cached: OrderedDict[_Write, Snapshot] = OrderedDict()
_rebuilding = threading.Lock()  # one at a time, which bounds the memory and processor time taken
_expiry: threading.Timer | None = None


def past_snapshot(cluster_id: int, index: int, stamp: str) -> Snapshot:
    write = _Write(cluster_id, index, stamp)
    if (known := _cached.get(write)) is not None:
        return known
    with _rebuilding:
        # Another thread may have rebuilt it meanwhile.
        snapshot = _cached[write] = _cached.get(write) or _continued(cluster_id, index)
        _forget_later()
        if len(_cached) > CACHED_SNAPSHOTS:
            _cached.popitem(last=False)
    return snapshot


def forget_all() -> None:
    with _rebuilding:
        _cached.clear()


def rebuilt(cluster_id: int, index: int) -> Snapshot:
    """From the last checkpoint by then, with no cache."""
    with consistent_read():
        checkpoint = _last_checkpoint(cluster_id, index)
        change = load_change(cluster_id, checkpoint, index, with_checkpoint=True)
    return Snapshot().apply(change)


def _continued(cluster_id: int, index: int) -> Snapshot:
    """From a cached snapshot, if one lies between the last checkpoint and that write."""
    with consistent_read():
        checkpoint = _last_checkpoint(cluster_id, index)
        own = (write for write in _cached if write.cluster_id == cluster_id)
        for start in sorted((w for w in own if checkpoint <= w.number < index), reverse=True):
            # A restore can take back a write that this process has seen.
            same = {"cluster_id": cluster_id, "index": start.number, "stamp": start.stamp}
            if any(model.objects.filter(**same).exists() for model in (JournalEntry, Checkpoint)):
                later = load_change(cluster_id, start.number, index, with_checkpoint=False)
                return _cached[start].apply(later)
    return rebuilt(cluster_id, index)


def _last_checkpoint(cluster_id: int, index: int) -> int:
    earlier = Checkpoint.objects.filter(cluster_id=cluster_id, index__lte=index).order_by("-index")
    if (checkpoint := earlier.values_list("index", flat=True).first()) is None:
        raise OutsideHistory("That moment has just passed out of the history that is kept.")
    return checkpoint


def _forget_later() -> None:
    global _expiry
    if _expiry:
        _expiry.cancel()
    _expiry = threading.Timer(CACHED_SECONDS, forget_all)
    _expiry.daemon = True
    _expiry.start()
