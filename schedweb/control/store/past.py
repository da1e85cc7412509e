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


class OutsideHistory(NotFound):
    """The moment is not one that the journal holds."""


class _Write(NamedTuple):
    cluster_id: int
    number: int  # its index
    stamp: str


_cached: OrderedDict[_Write, Snapshot] = OrderedDict()
_rebuilding = threading.Lock()  # one at a time, which bounds the memory and processor time taken


def past_snapshot(cluster_id: int, index: int, stamp: str) -> Snapshot:
    write = _Write(cluster_id, index, stamp)
    if (known := _cached.get(write)) is not None:
        return known
    with _rebuilding, consistent_read():
        snapshot = _cached[write] = _cached.pop(write, None) or _rebuilt(cluster_id, index)
        if len(_cached) > CACHED_SNAPSHOTS:
            _cached.popitem(last=False)
    return snapshot


def forget_all() -> None:
    with _rebuilding:
        _cached.clear()


def _rebuilt(cluster_id: int, index: int) -> Snapshot:
    """From the last checkpoint, or from a cached snapshot that lies after it."""
    earlier = Checkpoint.objects.filter(cluster_id=cluster_id, index__lte=index).order_by("-index")
    checkpoint = earlier.values_list("index", flat=True).first()
    if checkpoint is None:
        raise OutsideHistory("That moment has just passed out of the history that is kept.")
    own = (write for write in _cached if write.cluster_id == cluster_id)
    for start in sorted((w for w in own if checkpoint <= w.number < index), reverse=True):
        # A restore can take back a write that this process has seen.
        same = {"cluster_id": cluster_id, "index": start.number, "stamp": start.stamp}
        if any(model.objects.filter(**same).exists() for model in (JournalEntry, Checkpoint)):
            later = load_change(cluster_id, start.number, index, with_checkpoint=False)
            return _cached[start].apply(later)
    return Snapshot().apply(load_change(cluster_id, checkpoint, index, with_checkpoint=True))
