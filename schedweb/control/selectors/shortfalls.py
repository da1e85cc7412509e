"""What waiting work lacks: today if a dry run can tell, or else as of its last attempt."""

import time
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from django.db.models import F, Q, Window
from django.db.models.functions import Coalesce, RowNumber

from schedweb.control.models import Cluster, Evaluation
from schedweb.control.models.clusters import Past
from schedweb.control.selectors.incarnations import current_evaluations
from schedweb.control.selectors.job_health import job_healths
from schedweb.control.selectors.journal import evaluations_by_then
from schedweb.control.store.history import load_records
from schedweb.control.store.snapshots import indexed_snapshot, snapshot_of
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.domain.units import Units
from schedweb.engine import OutOfTime, Snapshot, anonymous_record, deployments, evaluate
from schedweb.engine.record.entries import Record
from schedweb.explain.headline import headline
from schedweb.explain.waiting import wakes_when

# What one page's dry runs may take together. They are charged to no planning budget, so that the
# overview and the queue always open.
PROCESSOR_SECONDS = 0.2
WALL_SECONDS = 1.0
CACHED_SECONDS = 10  # while nothing is written to the cluster


class _DryRun(NamedTuple):
    at: float
    short: Record | None  # None if it fits, or could not be worked out


@lru_cache(maxsize=8)
def _dry_runs(cluster_id: int, stamp: str, past: Past | None) -> dict[tuple[JobKey, bool], _DryRun]:
    """Those made since one write, by job and by whether it was promoted first."""
    return {}


class Shortfall(NamedTuple):
    headline: str = ""
    wakes_on: str = ""
    as_of: float | None = None  # None if it is today's


def shortfalls(cluster: Cluster, keys: Collection[JobKey]) -> dict[JobKey, Shortfall]:
    """For each of those jobs and reservations whose last decision fell short."""
    waiting = snapshot_of(cluster).waiting

    def wakes(key: JobKey, record: Record | None) -> str:
        return wakes_when(waiting[key], record) if key in waiting else ""

    found = {
        key: Shortfall(headline(record, Units.PAGE), wakes(key, record))
        for key, record in records_of_today(cluster, keys).items()
    }
    rows = _last_if_short(cluster, [key for key in keys if key not in found])
    records = dict(load_records(cluster.pk, [row.evaluation_id for row in rows], cluster.aliases))
    for row in rows:
        record = records.get(row.evaluation_id)
        text = row.cause or (record and headline(record, Units.PAGE))
        if text or row.key in waiting or not (record and _has_only_ended(record)):
            as_of = row.decided_at or row.modified_at
            found[row.key] = Shortfall(text or row.summary, wakes(row.key, record), as_of)
    return found


def _has_only_ended(record: Record) -> bool:
    """Whether it is short only of allocations that have ended, which tell their own cause."""
    causes = {group.shortfall.cause for group in record.groups if group.shortfall}
    return bool(causes) and causes <= {"failed", "evicted", "unknown"}


def records_of_today(cluster: Cluster, keys: Iterable[JobKey]) -> dict[JobKey, Record]:
    """Dry runs of those that are short and would still place nothing, for as long as time allows.

    Waiting work is tried again only when that could help, so its last record may be minutes old.
    """
    snapshot, records = snapshot_of(cluster), {}
    system = {key for key, job in snapshot.jobs.items() if job.is_system}  # no node may suit them
    short = (key for key in keys if key in snapshot.waiting or key in system)
    for record in _short_dry_runs(cluster, short):
        if not any(group.choices for group in record.groups):
            records[record.job] = record
    return records


def records_after_promotion(cluster: Cluster, keys: Iterable[JobKey]) -> dict[JobKey, Record]:
    """Dry runs of the step after each job's healthy canaries, where that would fall short."""
    records = _short_dry_runs(cluster, keys, promoted=True)
    return {record.job: record for record in records}


def _short_dry_runs(
    cluster: Cluster, keys: Iterable[JobKey], *, promoted: bool = False
) -> Iterator[Record]:
    spent_at, deadline = time.thread_time() + PROCESSOR_SECONDS, time.monotonic() + WALL_SECONDS
    current, now, aliases = indexed_snapshot(cluster.unscoped()), cluster.now, cluster.aliases
    known = _dry_runs(cluster.pk, current.stamp, cluster.past)
    for key in keys:
        run = known.get((key, promoted))
        if run is None or now - run.at >= CACHED_SECONDS:
            if time.thread_time() >= spent_at or time.monotonic() >= deadline:
                continue
            run = known[key, promoted] = _dry_run(current.snapshot, key, promoted, now, deadline)
        if run.short and cluster.shows(key.namespace):
            yield anonymous_record(run.short, aliases) if aliases else run.short


def _dry_run(
    snapshot: Snapshot, key: JobKey, promoted: bool, now: float, deadline: float
) -> _DryRun:
    try:
        if promoted:
            snapshot = snapshot.apply(deployments.promote(snapshot, key))
        record = evaluate(snapshot, key, now, deadline=deadline).record
    except (Refused, OutOfTime):  # promoting is refused without healthy canaries
        return _DryRun(now, None)
    return _DryRun(now, None if record.fits else record)


def short_evaluations(cluster: Cluster) -> list[Evaluation]:
    """The last decision of everything that is short, highest priority first."""
    troubled = {each.job.key for each in job_healths(cluster) if each.is_troubled}
    rows = _last_if_short(cluster, troubled | snapshot_of(cluster).waiting.keys())
    return sorted(rows, key=lambda row: (-row.priority, row.job_id))


def _last_if_short(cluster: Cluster, keys: Collection[JobKey]) -> list[Evaluation]:
    """Each one's last decision or failure, unless that placed all of it."""
    newest_first = (
        Coalesce("decided_at", "modified_at").desc(),
        F("modify_index").desc(),
        F("pk").desc(),
    )
    place = Window(RowNumber(), partition_by=["namespace", "job_id"], order_by=newest_first)
    own = evaluations_by_then(cluster).filter(job_id__in=[key.id for key in keys])
    ended = current_evaluations(own.filter(Q(decided_at__isnull=False) | Q(status="failed")))
    latest = ended.annotate(place=place).filter(place=1)
    # In a mirror, what would fit is still short until Nomad has placed it.
    return [
        row
        for row in latest
        if row.key in keys and (not row.fits or (cluster.is_mirror and row.placed < row.wanted))
    ]
