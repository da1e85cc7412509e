"""Locks on the whole database, and freeing the locks of a process that has frozen."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import OperationalError, connection, transaction

from schedweb.control.store import sql
from schedweb.domain.errors import Refused

SESSION_NAME = "schedweb process"  # how a server's or worker's PostgreSQL session names begin
EXCLUSIVE_WAIT_SECONDS = 2.0  # PostgreSQL lists a connection for a moment after it has closed

_ADVISORY_LOCK = 0x5C4ED  # any number that other users of the database are unlikely to pick
_END_SILENT_TRANSACTIONS = """
    WITH ours AS (
        SELECT pid, application_name, xact_start,
            MAX(GREATEST(query_start, backend_start)) OVER (PARTITION BY application_name) AS heard
        FROM pg_stat_activity
        WHERE application_name LIKE %s AND datname = current_database() AND usename = session_user
    )
    SELECT application_name, pg_terminate_backend(pid) FROM ours
    WHERE xact_start IS NOT NULL AND heard < now() - make_interval(secs => %s)
"""
# Other commands name their sessions as this one does. Servers and workers use SESSION_NAME.
_OTHER_SESSIONS = """
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
        AND (application_name = current_setting('application_name') OR application_name LIKE %s)
"""


def end_silent_transactions(seconds: float) -> set[str]:
    """Roll back, and name, each process that has sent PostgreSQL no query for so long."""
    return {name for name, _ in sql.fetch(_END_SILENT_TRANSACTIONS, f"{SESSION_NAME} %", seconds)}


@contextmanager
def migration_lock() -> Iterator[None]:
    """Wait until no other process is inside such a block."""
    if connection.vendor == "sqlite":
        with Path(f"{connection.settings_dict['NAME']}.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    sql.execute("SELECT pg_advisory_lock(%s)", _ADVISORY_LOCK)
    try:
        yield
    finally:
        sql.execute("SELECT pg_advisory_unlock(%s)", _ADVISORY_LOCK)


@contextmanager
def exclusive_transaction() -> Iterator[None]:
    """A transaction that may change the schema.

    It is refused while a server or worker runs, which would go on from its cached snapshots.
    """
    deadline = time.monotonic() + EXCLUSIVE_WAIT_SECONDS
    try:
        while not _is_only_user():
            if time.monotonic() > deadline:
                raise Refused("The database is in use. Stop schedweb's servers and workers first.")
            time.sleep(0.1)
        with connection.constraint_checks_disabled(), transaction.atomic():
            yield
    finally:
        connection.close()  # which ends SQLite's lock


def _is_only_user() -> bool:
    if connection.vendor != "sqlite":
        return not sql.fetch(_OTHER_SESSIONS, f"{SESSION_NAME} %")
    sql.execute("PRAGMA busy_timeout = 0")
    sql.execute("PRAGMA locking_mode = EXCLUSIVE")
    try:
        with transaction.atomic():
            return True
    except OperationalError as error:
        if "locked" in str(error):
            return False
        raise
