"""schedweb needs sessions of its own: it locks by them, keeps cursors open in them, and tells by
their names which process has frozen. So a pooler must give each client one session for good.
"""

import select
import time
from typing import Any, ClassVar

import psycopg
from django.core.exceptions import ImproperlyConfigured
from django.db.backends.postgresql import base

from schedweb.control.readers import stepped_aside

_ROUNDS = 10  # other clients of the pool could make a few look steady by chance
_TRUSTED_SECONDS = 1.0


class DatabaseWrapper(base.DatabaseWrapper):
    is_pooled: ClassVar[bool | None] = None  # found at the process's first connection
    _probed_at = 0.0

    def is_usable(self) -> bool:
        """Django asks before each request, and the query would be a fifth of a heartbeat's cost.

        A server that ends a session says so, so a silent one is asked only once a second.
        """
        is_recent = time.monotonic() - self._probed_at < _TRUSTED_SECONDS
        if is_recent and not self.errors_occurred and _is_silent(self.connection):
            return True
        self._probed_at = time.monotonic()
        return super().is_usable()

    def connect(self) -> None:
        """A pooler's sessions may all be with readers that need a place before they can finish."""
        with stepped_aside():
            super().connect()

    def init_connection_state(self) -> None:
        if DatabaseWrapper.is_pooled is None:
            DatabaseWrapper.is_pooled = self._find_pooler()
        super().init_connection_state()
        # Not among the connection's `options`, which a pooler refuses. An operator's own stay.
        options = self.settings_dict["OPTIONS"].get("options", "")
        for name, value in self.settings_dict["SESSION_SETTINGS"].items():
            if name not in options:
                self.connection.execute("SELECT set_config(%s, %s, false)", (name, value))

    def _find_pooler(self) -> bool:
        """A pooler greets its client with a process id that it has made up."""
        if _session(self.connection) == self.connection.info.backend_pid:
            return False
        ours, others = set(), set()
        with psycopg.connect(**self.get_connection_params(), autocommit=True) as other:
            for _ in range(_ROUNDS):
                ours |= {_session(self.connection), _session(self.connection)}
                others.add(_session(other))
        if len(ours) > 1 or len(others) > 1 or ours == others:
            self.close()
            raise ImproperlyConfigured(
                "DATABASE_URL leads to a pooler that shares sessions among its clients, as"
                " PgBouncer does with pool_mode = transaction or statement. Set pool_mode = session"
                " for this database, or connect to PostgreSQL itself."
            )
        return True


def _is_silent(connection: psycopg.Connection[Any] | None) -> bool:
    if connection is None or connection.closed:
        return False
    socket = select.poll()  # `select.select` fails on a high descriptor
    socket.register(connection, select.POLLIN)
    return not socket.poll(0)


def _session(connection: psycopg.Connection[Any]) -> int:
    ((pid,),) = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchall()
    return int(pid)
