"""Leases: one worker at a time has a cluster, a mirror, a sweep or a channel."""

import logging
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import QuerySet

from schedweb.control import clock
from schedweb.control.models import Channel, Cluster, Mirror, Sweep
from schedweb.control.store import sql
from schedweb.control.store.database import unsynced_write

M = TypeVar("M", bound=Channel | Cluster | Mirror | Sweep)

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """Another worker has taken the row over."""


class Lease(Generic[M]):
    """One worker's claim on a row, kept in its `lease_holder` and `lease_until` columns.

    It lasts `LEASE_SECONDS`, and a thread renews it while it is `held`. So it expires if the
    process dies or freezes, or if the work reports no progress for `hung_after` seconds.
    Every write of the holder must go through `row` or follow `check`: another may have taken over.
    """

    def __init__(self, model: type[M], pk: int, hung_after: float) -> None:
        self._model, self._pk, self._hung_after = model, pk, hung_after
        self._table, self._key = model._meta.db_table, model._meta.pk.attname
        self._progressed_at = clock.now()
        self.holder = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(4)}"
        self.was_abandoned = False  # by the last holder, whom the work may have killed

    @classmethod
    def take(cls, model: type[M], pk: int, *, hung_after: float) -> "Lease[M] | None":
        """Return None if another worker holds the row, or if the row is gone."""
        lease = cls(model, pk, hung_after)
        return lease if lease._take() else None

    @property
    def row(self) -> QuerySet[M]:
        """The leased row, or no row once the lease is lost."""
        return QuerySet(self._model).filter(pk=self._pk, lease_holder=self.holder)

    def check(self, locked: M) -> None:
        """Call this with the locked row, before committing. It also counts as progress."""
        if locked.lease_holder != self.holder:
            raise LeaseLost
        self.note_progress()

    def note_progress(self) -> None:
        self._progressed_at = clock.now()

    def renew(self) -> bool:
        """Extend it, unless the work has hung: then another worker should get its turn."""
        now = clock.now()
        hung = now - self._progressed_at > self._hung_after
        return not hung and self._set(self.holder, now + settings.LEASE_SECONDS)

    def release(self) -> None:
        self._set("", 0)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep renewing it while the block runs, then release it."""
        done = threading.Event()
        threading.Thread(target=self._renew_until, args=(done,), name="lease", daemon=True).start()
        try:
            yield
        finally:
            done.set()
            self.release()

    def _take(self) -> bool:
        expired = f"SELECT 1 FROM {self._table} WHERE {self._key} = %s AND lease_until <= %s"
        released = f"{expired} AND lease_holder = ''{sql.for_update()}"
        # A frozen holder may have the row locked. Waiting for it would hold up all other work.
        abandoned = f"{expired} AND lease_holder <> ''{sql.for_update()}{sql.skip_locked()}"
        with unsynced_write():
            now = clock.now()
            if not sql.fetch(released, self._pk, now):
                if not sql.fetch(abandoned, self._pk, now):
                    return False
                self.was_abandoned = True
            sql.execute(self._update, self.holder, clock.now() + settings.LEASE_SECONDS, self._pk)
        return True

    def _renew_until(self, done: threading.Event) -> None:
        while not done.wait(settings.LEASE_SECONDS / 3):
            try:
                self.renew()  # work that seemed hung may resume, so the thread goes on
            except DatabaseError as error:
                name = self._model._meta.verbose_name
                log.warning("The lease was not renewed for %s %d: %s", name, self._pk, error)
            finally:
                connection.close()

    def _set(self, holder: str, until: float) -> bool:
        with unsynced_write():
            if_ours = f"{self._update} AND lease_holder = %s"
            return bool(sql.execute(if_ours, holder, until, self._pk, self.holder))

    @property
    def _update(self) -> str:
        return (
            f"UPDATE {self._table} SET lease_holder = %s, lease_until = %s WHERE {self._key} = %s"
        )
