"""Bringing the database up to date at start-up, safely when several processes start together."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from schedweb.control.store import sql

_ADVISORY_LOCK = 0x5C4ED  # any number that other users of the database are unlikely to pick


def ensure_schema(*, migrate: bool) -> None:
    with _one_process_at_a_time():
        loader = MigrationLoader(connection)
        if len(applied_migrations(loader)) == len(loader.graph.nodes):
            return
        if not migrate:
            raise ImproperlyConfigured("The database is not set up. Run `schedweb serve` first.")
        call_command("migrate", verbosity=0, interactive=False)


def applied_migrations(loader: MigrationLoader) -> list[tuple[str, str]]:
    """Those that the database has had. One that only a later release knows is refused."""
    known = loader.disk_migrations or {}
    if any(key[0] == "control" and key not in known for key in loader.applied_migrations):
        raise ImproperlyConfigured("A newer schedweb has used this database. Upgrade this one.")
    return sorted(key for key in loader.applied_migrations if key in loader.graph.nodes)


@contextmanager
def _one_process_at_a_time() -> Iterator[None]:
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
