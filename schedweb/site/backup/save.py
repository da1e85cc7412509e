"""Writing a backup, which holds no lock that a server would wait for."""

from importlib.metadata import version
from typing import IO

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from schedweb.control import clock
from schedweb.control.encryption import decrypt, encryption_key
from schedweb.control.store.bulk import ROWS_AT_ONCE
from schedweb.control.store.database import allow_idle_transaction, consistent_read
from schedweb.domain.errors import Refused
from schedweb.site.backup import file
from schedweb.site.backup.tables import ENCRYPTED_PREFIX, kept_columns, kept_tables
from schedweb.site.schema import applied_migrations


def backup_save(stream: IO[bytes]) -> int:
    """Write the database as of one moment. Return how many secrets this key cannot decrypt."""
    with consistent_read():
        allow_idle_transaction()  # the stream's reader may be slow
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
    return file.Table(heading, rows.values_list(*columns).iterator(ROWS_AT_ONCE))


def _unreadable_secrets(model: type[Model]) -> int:
    return sum(
        decrypt(encrypted) is None
        for column in kept_columns(model)
        if column.startswith(ENCRYPTED_PREFIX)
        for encrypted in model._base_manager.values_list(column, flat=True)
    )
