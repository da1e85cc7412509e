"""One worker at a time decides for a cluster. If it dies or freezes, its lease runs out."""

import logging
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import DatabaseError, connection

from schedweb.control import clock
from schedweb.control.models import Cluster
from schedweb.control.store import sql

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """Another worker has taken the cluster over."""


class Lease:
    def __init__(self, cluster: Cluster, holder: str) -> None:
        self.cluster, self.holder = cluster, holder  # the row as it was before
        self._alive_at = clock.now()

    @classmethod
    def take(cls, cluster_id: int) -> "Lease | None":
        holder = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(4)}"
        with sql.unsynced_write():
            # A frozen holder may have the row locked. Waiting for it would hold up other clusters.
            now = clock.now()
            free = "id = %s AND lease_until <= %s AND lease_holder {} ''" + sql.for_update()
            rows = sql.find(Cluster, free.format("="), cluster_id, now) or sql.find(
                Cluster, free.format("<>") + sql.skip_locked(), cluster_id, now
            )
            if not rows:
                return None
            sql.execute(
                "UPDATE control_cluster SET lease_holder = %s, lease_until = %s WHERE id = %s",
                *(holder, clock.now() + settings.LEASE_SECONDS, cluster_id),
            )
        return cls(rows[0], holder)

    @property
    def was_abandoned(self) -> bool:
        """Whether the last holder never gave it up, perhaps killed by what it was deciding."""
        return bool(self.cluster.lease_holder)

    def check(self, locked: Cluster) -> None:
        """Call this under the cluster's lock, before committing. It is also a sign of life."""
        if locked.lease_holder != self.holder:
            raise LeaseLost
        self._alive_at = clock.now()

    def renew(self) -> bool:
        """Extend it, unless the work has hung: then another worker should get its turn."""
        now = clock.now()
        hung = now - self._alive_at > 2 * settings.EVALUATION_SECONDS
        return not hung and self._set(self.holder, now + settings.LEASE_SECONDS)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep renewing it while the block runs, then give it up."""
        done = threading.Event()
        threading.Thread(target=self._keep, args=(done,), name="lease", daemon=True).start()
        try:
            yield
        finally:
            done.set()
            self._set("", 0)

    def _keep(self, done: threading.Event) -> None:
        while not done.wait(settings.LEASE_SECONDS / 3):
            try:
                if not self.renew():
                    return
            except DatabaseError as error:
                log.warning(
                    "The lease was not renewed: %s", error, extra={"cluster": self.cluster.name}
                )
            finally:
                connection.close()

    def _set(self, holder: str, until: float) -> bool:
        with sql.unsynced_write():
            return bool(
                sql.execute(
                    "UPDATE control_cluster SET lease_holder = %s, lease_until = %s"
                    " WHERE id = %s AND lease_holder = %s",
                    *(holder, until, self.cluster.pk, self.holder),
                )
            )
