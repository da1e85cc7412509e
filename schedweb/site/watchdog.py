"""Frees the locks that a frozen or cut-off process holds in PostgreSQL.

PostgreSQL's own timeout ends a transaction that is idle, but not one that stopped halfway through
a batch of statements, and that would keep its cluster locked for ever. So every long-running
process names its sessions and runs one query, over and over. The query is its own sign of life,
and it ends the transactions of any process that has shown none for as long as a lease lasts.
"""

import logging
import os
import secrets
import socket
import threading
import time

from django.conf import settings
from django.db import Error, connection

from schedweb.control.store import sql

SESSION_NAME = "schedweb process"  # followed by which one
_END_THE_SILENT = """
    WITH ours AS (
        SELECT pid, application_name, xact_start,
            MAX(GREATEST(query_start, backend_start)) OVER (PARTITION BY application_name) AS heard
        FROM pg_stat_activity
        WHERE application_name LIKE %s AND datname = current_database() AND usename = session_user
    )
    SELECT application_name, pg_terminate_backend(pid) FROM ours
    WHERE xact_start IS NOT NULL AND heard < now() - make_interval(secs => %s)
"""

log = logging.getLogger(__name__)


def start_watchdog() -> None:
    """Call it before starting other threads. SQLite needs none: its locks end with the process."""
    if connection.vendor != "postgresql":
        return
    name = f"{SESSION_NAME} {os.getpid()} {secrets.token_hex(3)} on {socket.gethostname()}"
    connection.settings_dict["OPTIONS"]["application_name"] = name[:63]  # PostgreSQL keeps no more
    connection.close()  # the next one carries the name
    threading.Thread(target=_watch, name="watchdog", daemon=True).start()


def _watch() -> None:
    while True:
        try:
            ended = sql.fetch(_END_THE_SILENT, f"{SESSION_NAME} %", settings.LEASE_SECONDS)
        except Error:
            connection.close()  # requests and tasks report an outage; this only tries again
        else:
            for name in {name for name, _ in ended}:
                log.warning("Rolled back the work of %s, which has gone silent.", name)
        time.sleep(settings.LEASE_SECONDS / 5)
