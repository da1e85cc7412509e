"""Bringing the database up to date at start-up, safely when several processes start together."""

from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from schedweb.control.services.job_upgrades import derive_outdated_jobs
from schedweb.control.services.journal import begin_missing_histories
from schedweb.control.store.locks import migration_lock


def ensure_schema(*, migrate: bool) -> None:
    with migration_lock():
        loader = MigrationLoader(connection)
        if len(applied_migrations(loader)) < len(loader.graph.nodes):
            if not migrate:
                raise ImproperlyConfigured(
                    "The database is not set up. Run `schedweb serve` first."
                )
            call_command("migrate", verbosity=0, interactive=False)
        derive_outdated_jobs()
        begin_missing_histories()


def applied_migrations(loader: MigrationLoader) -> list[tuple[str, str]]:
    """Those that the database has had. One that only a later release knows is refused."""
    known = loader.disk_migrations or {}
    if any(key[0] == "control" and key not in known for key in loader.applied_migrations):
        raise ImproperlyConfigured("A newer schedweb has used this database. Upgrade this one.")
    return sorted(key for key in loader.applied_migrations if key in loader.graph.nodes)
