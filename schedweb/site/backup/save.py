"""Writing a backup, which holds no lock that a server would wait for."""

from importlib.metadata import version
from typing import IO

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from schedweb.control import clock
from schedweb.control.encryption import decrypt, encryption_key
from schedweb.control.store import sql
from schedweb.domain.errors import Refused
from schedweb.site.backup import file
from schedweb.site.backup.tables import SEALED_PREFIX, kept_columns, kept_tables
from schedweb.site.schema import applied_migrations

_ROWS_AT_ONCE = 200  # a row may hold a whole job file or record


def backup_save(stream: IO[bytes]) -> int:
    """Write the database as of one moment. Return how many secrets this key cannot unseal."""
    with sql.consistent_read():
        if connection.vendor == "postgresql":  # the stream's reader may be slow
            sql.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        loader = MigrationLoader(connection)
        migrations = applied_migrations(loader)
        models = kept_tables(loader.project_state(migrations))
        if not any(app == "control" for app, _ in migrations):
            raise Refused("The database is empty. Check SCHEDWEB_HOME and DATABASE_URL.")
        header = file.Header(
            file.FORMAT, version("schedweb"), clock.now(), migrations, encryption_key()
        )
        file.write(stream, header, map(_table, models.values()))
        return sum(map(_unreadable_secrets, models.values()))


def _table(model: type[Model]) -> file.Table:
    columns, rows = kept_columns(model), model._base_manager.order_by("pk")
    heading = file.Heading(model._meta.db_table, columns, rows.count())
    return file.Table(heading, rows.values_list(*columns).iterator(_ROWS_AT_ONCE))


def _unreadable_secrets(model: type[Model]) -> int:
    return sum(
        decrypt(sealed) is None
        for column in kept_columns(model)
        if column.startswith(SEALED_PREFIX)
        for sealed in model._base_manager.values_list(column, flat=True)
    )
