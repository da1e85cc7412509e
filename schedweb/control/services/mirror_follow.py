"""Keeping mirrors current. Each has a thread of its own, so a slow Nomad delays nothing else.

A periodic task starts a follower for each mirror whose lease is free. If its process dies, the
lease expires and the task starts another, in whichever worker runs it.
"""

import logging
import threading
import time

from django.db import connection

from schedweb.control import clock
from schedweb.control.models import Mirror
from schedweb.control.outages import outage_tolerated
from schedweb.control.services import mirrors
from schedweb.control.services.mirror_refresh import HUNG_AFTER, mirror_refresh, record_failure
from schedweb.control.store.lease import Lease
from schedweb.domain.errors import Refused
from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.connection import Connection
from schedweb.formats.nomad.live.events import EventWatcher

POLL_SECONDS = 1.0  # between looks at the row, for a due refresh or a lost lease
SETTLE_SECONDS = 0.3  # after an event, for Nomad to place the job that was just registered
REST_SECONDS = 0.5  # after a refresh, so that a busy cluster is not read without pause

log = logging.getLogger(__name__)
_followers: dict[int, "_Follower"] = {}  # of this process, by mirror
_lock = threading.Lock()


def mirrors_follow() -> None:
    """Start following each mirror that no worker follows. This never waits for Nomad."""
    free = Mirror.objects.filter(lease_until__lte=clock.now())
    for pk in list(free.values_list("pk", flat=True)):
        if lease := Lease.take(Mirror, pk, hung_after=HUNG_AFTER):
            with _lock:
                if previous := _followers.get(pk):
                    previous.stop()
                _followers[pk] = _Follower(lease)
                _followers[pk].start()


def mirrors_unfollow() -> list[threading.Thread]:
    """Tell this process's followers to stop, and return their threads to be joined."""
    with _lock:
        stopping = list(_followers.values())
        _followers.clear()
    for follower in stopping:
        follower.stop()
    return list(stopping)


class _Follower(threading.Thread):
    """Holds one mirror's lease, and refreshes it at Nomad's events and whenever it is due."""

    def __init__(self, lease: Lease[Mirror]) -> None:
        super().__init__(name="mirror", daemon=True)
        self._lease = lease
        self._stopping = threading.Event()
        self._client: NomadClient | None = None

    def stop(self) -> None:
        self._stopping.set()
        if client := self._client:
            self._lease.release()  # first, so that the interrupted read is not stored as a failure
            client.abort()

    def run(self) -> None:
        try:
            with outage_tolerated(), self._lease.held():
                self._follow()
        except Exception:
            log.exception("Following a mirror failed. It is started again shortly.")
        finally:
            connection.close()

    def _follow(self) -> None:
        mirror = self._lease.row.first()
        if mirror is None:
            return
        self._lease.row.update(is_streaming=False, progress="")
        try:
            nomad = mirrors.stored_connection(mirror)
            nomad.tls()
        except Refused as refusal:
            self._lease.row.update(due_at=clock.now() + mirror.interval)
            record_failure(self._lease, str(refusal))
            return
        with EventWatcher(nomad) as events:
            events.changed.wait(SETTLE_SECONDS)  # subscribing first saves a second full read
            self._loop(nomad, events)

    def _loop(self, nomad: Connection, events: EventWatcher) -> None:
        is_current = False  # whether the mirror holds every change that was taken from `events`
        is_first = True
        while not self._stopping.is_set():
            self._lease.note_progress()
            row = self._lease.row.values_list("due_at", "is_streaming").first()
            if row is None:
                return
            due_at, was_streaming = row
            if was_streaming != events.is_connected:
                self._lease.row.update(is_streaming=not was_streaming)
            is_due, is_first = is_first or due_at <= clock.now(), False
            if is_due or events.changed.is_set():
                changed_jobs = events.take()
                is_full = is_due or not is_current
                is_current = self._refresh(nomad, None if is_full else changed_jobs)
                self._stopping.wait(REST_SECONDS)
            elif events.changed.wait(POLL_SECONDS):
                time.sleep(SETTLE_SECONDS)

    def _refresh(self, nomad: Connection, changed_jobs: frozenset[str] | None) -> bool:
        # A new client each time looks the name up again, and reads renewed certificates.
        with NomadClient(nomad) as client:
            self._client = client
            try:
                if self._stopping.is_set():
                    return False
                return mirror_refresh(self._lease, client, changed_jobs)
            finally:
                self._client = None
