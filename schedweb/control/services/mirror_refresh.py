"""Bringing a mirror up to date: read Nomad with no lock held, then store all of it or nothing."""

import logging
from collections.abc import Set
from typing import NamedTuple

from django.db import transaction

from schedweb.control import clock
from schedweb.control.models import Cluster, Mirror
from schedweb.control.outages import is_outage
from schedweb.control.selectors.journal import mirror_unread_since
from schedweb.control.services import mirrors
from schedweb.control.services.journal import history_begin
from schedweb.control.services.mirror_events import apply_with_events
from schedweb.control.services.shortfalls import explain, store_explanations
from schedweb.control.store.history import storable
from schedweb.control.store.journal import Cause
from schedweb.control.store.lease import Lease
from schedweb.control.store.save import as_json
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.write.transaction import PackedDecision, cluster_write
from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.job import JobKey
from schedweb.domain.namespace import Namespace
from schedweb.domain.policy import Policy
from schedweb.engine import Change, Snapshot, kinds
from schedweb.explain.events.mirrored import JobHistory
from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.connection import Connection
from schedweb.formats.nomad.live import Cursor, Progress, Reading, read_cluster
from schedweb.formats.nomad.live.history import read_history

HUNG_AFTER = 400.0  # longer than the three attempts of one request may take
PROGRESS_SECONDS = 0.5
RETRY_SECONDS = 10  # after a failed or stale read, however long the interval is

log = logging.getLogger(__name__)


def mirror_refresh(
    lease: Lease[Mirror], client: NomadClient, changed_jobs: Set[str] | None = None
) -> bool:
    """Read what has changed, and return whether that succeeded. A failure is stored on the row.

    With `changed_jobs`, which `read_cluster` explains, the next full read stays due as it was.
    """
    mirror = lease.row.select_related("cluster").first()
    if mirror is None:
        return False
    cluster, is_full = mirror.cluster, changed_jobs is None
    if is_full:  # set now, so that a request made during the read is not lost
        lease.row.update(progress="Starting to read", due_at=clock.now() + mirror.interval)
    try:
        cursor, progress = mirrors.stored_cursor(mirror), _progress_on_row(lease)
        update = _read(cluster, client, cursor, progress, changed_jobs)
        _store(cluster, lease, update)
    except Refused as refusal:
        record_failure(lease, str(refusal))
        return False
    except Exception as error:
        if is_outage(error):
            raise
        log.exception("Refreshing the mirror %s failed.", cluster.name)
        record_failure(lease, f"schedweb failed with {type(error).__name__}. See its log.")
        return False
    if is_full:
        lease.row.filter(due_at__gt=0).update(due_at=clock.now() + mirror.interval)
    if update.reading.is_stale:
        _retry_soon(lease)
    return True


def record_failure(lease: Lease[Mirror], reason: str) -> None:
    lease.row.update(progress="", failed_at=clock.now(), failure=storable(reason))
    _retry_soon(lease)


def _retry_soon(lease: Lease[Mirror]) -> None:
    soon = clock.now() + RETRY_SECONDS
    lease.row.filter(due_at__gt=soon).update(due_at=soon)


def _progress_on_row(lease: Lease[Mirror]) -> Progress:
    reported_at = clock.now()

    def report(what: str, done: int, total: int) -> None:
        nonlocal reported_at
        lease.note_progress()
        if (now := clock.now()) - reported_at >= PROGRESS_SECONDS:
            reported_at = now
            counted = f": {done:,} of {total:,}" if total else ""
            lease.row.update(progress=f"Reading {what}{counted}")

    return report


def mirror_import(
    *, name: str, connection: Connection, interval: int, progress: Progress | None = None
) -> Mirror:
    """Add a mirror or point it elsewhere, and read it now. If that fails, nothing has changed."""
    cluster = Cluster.objects.filter(name=name).first()
    with transaction.atomic():  # a trial, so that bad settings are refused before a long read
        _configure(cluster, name, connection, interval)
        transaction.set_rollback(True)
    cursor = mirrors.fresh_cursor(Mirror.objects.filter(cluster=cluster).first(), connection)
    with NomadClient(connection) as client:
        update = _read(cluster, client, cursor, progress, None)
    with transaction.atomic():
        cluster = _configure(cluster, name, connection, interval)
        lease = Lease.take(Mirror, cluster.pk, hung_after=HUNG_AFTER)
        assert lease is not None  # configuring freed it, and holds the row's lock
        _store(cluster, lease, update)
        lease.row.update(due_at=clock.now() + interval)
        lease.release()
    return mirrors.mirror_get(cluster)


def _configure(
    cluster: Cluster | None, name: str, connection: Connection, interval: int
) -> Cluster:
    if cluster is None:
        return mirrors.mirror_create(
            user=None, name=name, connection=connection, interval=interval
        ).cluster
    mirrors.mirror_configure(cluster=cluster, user=None, connection=connection, interval=interval)
    return cluster


class _Update(NamedTuple):
    known: Snapshot
    reading: Reading
    histories: list[JobHistory]
    is_first: bool  # this Nomad has not been read before
    explanations: list[PackedDecision]


def _read(
    cluster: Cluster | None,
    client: NomadClient,
    cursor: Cursor,
    progress: Progress | None,
    changed_jobs: Set[str] | None,
) -> _Update:
    known = snapshot_of(cluster) if cluster else Snapshot().apply(Change(Policy(mode="mirror")))
    reading = read_cluster(client, known, cursor, progress, changed_jobs)
    is_first = not (cursor.highest or cursor.jobs or cursor.nodes)
    histories = [] if is_first else read_history(client, known, cursor, reading)
    is_timed = any(w.refusal and w.refusal.grace_until for w in known.waiting.values())
    if not (reading.change or is_timed or reading.cursor.verdicts != cursor.verdicts):
        return _Update(known, reading, histories, is_first, [])
    after = known.apply(reading.change)
    unchanged = _unchanged_jobs(after, reading.change)
    explanations = explain(
        cluster,
        after,
        reading.finished,
        verdicts=reading.verdicts,
        unchanged=unchanged,
        incomplete=reading.incomplete,
    )
    return _Update(known, reading, histories, is_first, explanations)


def _unchanged_jobs(snapshot: Snapshot, change: Change) -> set[JobKey]:
    """The jobs that want and have what they did before the change."""
    if change.policy or change.removed_nodes:
        return set()
    changed = {key for key, _ in change.jobs}
    changed.update(allocation.job for allocation in change.allocations.values())
    changed.update(deployment.job for deployment in change.deployments.values())
    for node_id in change.nodes:
        changed.update(one.job for one in snapshot.occupancy(node_id).allocations)
    for key, job in snapshot.jobs.items():
        is_per_node = job.type in ("system", "sysbatch")
        # A failed allocation's replacement falls due with time alone.
        has_failed = any(one.status == "failed" for one in snapshot.allocations_of(key).values())
        if has_failed or (is_per_node and change.nodes):
            changed.add(key)
    return snapshot.jobs.keys() - changed


def _with_new_budgets(known: Snapshot, current: Snapshot, change: Change) -> Snapshot:
    """Carry budgets that were set during a read into what it started from, and into `change`."""
    if current.namespaces is known.namespaces:
        return known
    read = change.written(kinds.NAMESPACES)
    change.put(*(each.budgeted_like(current.namespaces.get(each.name)) for each in read))
    was = (known.namespaces.get(name, Namespace(name)) for name in current.namespaces)
    return known.apply(Change.of(*(n.budgeted_like(current.namespaces[n.name]) for n in was)))


def _store(cluster: Cluster, lease: Lease[Mirror], update: _Update) -> None:
    reading = update.reading
    with cluster_write(cluster, None, allow_mirror=True) as write:
        known = _with_new_budgets(update.known, write.snapshot, reading.change)
        if write.snapshot is not known and write.snapshot != known:
            raise Conflict("The mirror was refreshed by another process meanwhile. Try again.")
        if mirror := lease.row.first():
            write.cause = Cause(lost_since=mirror_unread_since(mirror))
        is_held = lease.row.update(
            progress="",
            succeeded_at=clock.now(),
            cursor=as_json(reading.cursor),
            warnings=[storable(warning) for warning in reading.warnings],
            is_stale=reading.is_stale,
        )
        if not is_held:
            raise Conflict("The mirror's settings changed while it was being read.")
        if reading.change or update.histories:
            apply_with_events(write, reading.change, update.histories, is_first=update.is_first)
        store_explanations(write, update.explanations, "mirror")
    if mirror and mirror.succeeded_at is None:
        history_begin(cluster)  # until now it was empty, which Nomad was not
