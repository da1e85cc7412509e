"""The events of a refresh that two snapshots do not show, and the counts that metrics keep."""

from collections.abc import Iterable, Sequence

from schedweb.control import models
from schedweb.control.store import totals
from schedweb.control.store.database import chunks
from schedweb.control.write.transaction import Write
from schedweb.domain.allocation import Allocation
from schedweb.engine import Change
from schedweb.explain.events import jobs, mirrored


def apply_with_events(
    write: Write, change: Change, histories: Sequence[mirrored.JobHistory], *, is_first: bool
) -> None:
    """Apply what was read. Of the past, a first reading reports only the evictions.

    An allocation is compared with its row, which outlasts its place in snapshots. So an eviction
    or a failure is reported once, even if it was over before a refresh saw the allocation.
    """
    read = change.allocations
    evicted = [one for one in read.values() if one.evicted_at is not None]
    ids = {id for one in evicted for id in (one.id, one.evicted_by)}
    stored = _stored(write.cluster, ids if is_first else ids | read.keys())
    victims = [one for one in evicted if one.id not in stored or stored[one.id].evicted_at is None]
    recent = [] if is_first else list(read.values())
    ended = [one for one in recent if one.id not in stored or not stored[one.id].ended]

    write.add_events(event for history in histories for event in mirrored.job_events(history))
    departed = list(filter(None, map(write.snapshot.nodes.get, change.removed_nodes)))
    if change:
        write.apply(change)
    named = write.snapshot.apply(Change.of(*departed)) if departed else write.snapshot
    write.add_events(mirrored.evictions(named, victims, stored | read))
    write.add_events(jobs.endings(named, ended))
    placements = sum(one.id not in stored for one in recent)
    totals.count_mirrored(write.cluster, write.events, placements, len(victims))


def _stored(cluster: models.Cluster, ids: Iterable[str]) -> dict[str, Allocation]:
    own = models.Allocation.objects.filter(cluster=cluster).only("allocation_id", "data")
    rows = (row for some in chunks(ids) for row in own.filter(allocation_id__in=some))
    return {row.allocation_id: row.value for row in rows}
