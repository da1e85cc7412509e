"""Having the database to oneself. A running server would go on from what it remembers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import OperationalError, connection, transaction

from schedweb.control.store import sql
from schedweb.domain.errors import Refused
from schedweb.site.watchdog import SESSION_NAME

PATIENCE = 2.0  # seconds; PostgreSQL lists a connection for a moment after it has closed


@contextmanager
def sole_transaction() -> Iterator[None]:
    """A transaction that may change the schema, and is refused while schedweb is running."""
    is_alone = _lock_file if connection.vendor == "sqlite" else _has_no_company
    deadline = time.monotonic() + PATIENCE
    try:
        while not is_alone():
            if time.monotonic() > deadline:
                raise Refused("The database is in use. Stop schedweb's servers and workers first.")
            time.sleep(0.1)
        with connection.constraint_checks_disabled(), transaction.atomic():
            yield
    finally:
        connection.close()  # which ends SQLite's lock


def _lock_file() -> bool:
    sql.execute("PRAGMA busy_timeout = 0")
    sql.execute("PRAGMA locking_mode = EXCLUSIVE")
    try:
        with transaction.atomic():
            return True
    except OperationalError as error:
        if "locked" in str(error):
            return False
        raise


def _has_no_company() -> bool:
    """Other commands name their sessions as this one does. Servers and workers do not."""
    return not sql.fetch(
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
        " AND pid <> pg_backend_pid()"
        " AND (application_name = current_setting('application_name') OR application_name LIKE %s)",
        f"{SESSION_NAME} %",
    )
