"""Bringing a mirror up to date: read Nomad with no lock held, then store all of it or nothing."""

import logging
import secrets
from typing import NamedTuple

import msgspec
from django.db import transaction
from django.db.models import F, QuerySet

from schedweb.control import clock
from schedweb.control.models import Cluster, Mirror
from schedweb.control.services import mirrors
from schedweb.control.services.shortfalls import Explanation, explain, store_explanations
from schedweb.control.store.history import storable
from schedweb.control.store.save import as_json
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.policy import Policy
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.connection import Connection
from schedweb.formats.nomad.live import Cursor, Progress, Reading, read_cluster

LEASE = 300.0  # longer than any one request may take; progress renews it
PROGRESS_EVERY = 0.5

log = logging.getLogger(__name__)


def mirrors_refresh_due() -> None:
    """Refresh each mirror whose time has come, unless another worker is at it."""
    for pk in list(_due().order_by("due_at").values_list("pk", flat=True)):
        lease = _Lease(pk)
        if lease.take(_due()):
            _refresh(lease)


def _due() -> QuerySet[Mirror]:
    now = clock.now()
    return Mirror.objects.filter(due_at__lte=now, lease_until__lte=now)


class _Lease:
    """The right to refresh a mirror. Changing its settings takes that away."""

    def __init__(self, pk: int) -> None:
        self._pk, self._holder, self._reported_at = pk, secrets.token_hex(8), 0.0
        self.row = Mirror.objects.filter(pk=pk, lease_holder=self._holder)

    def take(self, among: QuerySet[Mirror]) -> bool:
        until = clock.now() + LEASE
        return bool(among.filter(pk=self._pk).update(lease_holder=self._holder, lease_until=until))

    def report(self, what: str, done: int, total: int) -> None:
        if (now := clock.now()) - self._reported_at >= PROGRESS_EVERY:
            self._reported_at = now
            counted = f": {done:,} of {total:,}" if total else f": {done:,}" * bool(done)
            self.row.update(progress=f"Reading {what}{counted}", lease_until=now + LEASE)

    def end(self, **outcome: object) -> bool:
        due_at = clock.now() + F("interval")
        released = {"lease_holder": "", "lease_until": 0, "progress": "", "due_at": due_at}
        return bool(self.row.update(**released, **outcome))

    def succeed(self, reading: Reading) -> None:
        warnings = [storable(warning) for warning in reading.warnings]
        if not self.end(
            succeeded_at=clock.now(), cursor=as_json(reading.cursor), warnings=warnings
        ):
            raise Conflict("The mirror's settings changed while it was being read.")

    def fail(self, reason: str) -> None:
        self.end(failed_at=clock.now(), failure=storable(reason))


def _refresh(lease: _Lease) -> None:
    mirror = lease.row.select_related("cluster").first()
    if mirror is None:
        return
    cluster = mirror.cluster
    try:
        cursor = msgspec.json.decode(mirror.cursor, type=Cursor)
        _store(
            cluster, lease, _read(cluster, mirrors.stored_connection(mirror), cursor, lease.report)
        )
    except Refused as refusal:
        lease.fail(str(refusal))
    except Exception as error:  # one mirror's fault must not keep the others stale
        log.exception("Refreshing the mirror %s failed.", cluster.name)
        lease.fail(f"schedweb failed with {type(error).__name__}. Its log has the details.")


def mirror_import(
    *, name: str, connection: Connection, interval: int, progress: Progress | None = None
) -> Mirror:
    """Add a mirror or point it elsewhere, and read it now. If that fails, nothing has changed."""
    cluster = Cluster.objects.filter(name=name).first()
    with transaction.atomic():  # a rehearsal, so that bad settings are refused before a long read
        _configure(cluster, name, connection, interval)
        transaction.set_rollback(True)
    update = _read(cluster, connection, Cursor(), progress)
    with transaction.atomic():
        cluster = _configure(cluster, name, connection, interval)
        lease = _Lease(cluster.pk)
        lease.take(Mirror.objects.all())
        _store(cluster, lease, update)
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
    explanations: list[Explanation]


def _read(
    cluster: Cluster | None, connection: Connection, cursor: Cursor, progress: Progress | None
) -> _Update:
    known = snapshot_of(cluster) if cluster else Snapshot().apply(Change(Policy(mode="mirror")))
    with NomadClient(connection) as client:
        reading = read_cluster(client, known, cursor, progress)
    if not reading.change:
        return _Update(known, reading, [])
    return _Update(known, reading, explain(cluster, known.apply(reading.change), reading.finished))


def _store(cluster: Cluster, lease: _Lease, update: _Update) -> None:
    with cluster_write(cluster, None, allow_mirror=True) as write:
        if write.snapshot is not update.known and write.snapshot != update.known:
            raise Conflict("The mirror was refreshed by another process meanwhile. Try again.")
        lease.succeed(update.reading)
        if update.reading.change:
            write.apply(update.reading.change)
            store_explanations(write, update.explanations, "mirror")
