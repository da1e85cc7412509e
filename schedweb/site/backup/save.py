"""What a backup holds, and writing one, which takes no lock that a server would wait for."""

from importlib.metadata import version
from typing import IO

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.state import ProjectState
from django.db.models import Model

from schedweb.control import clock
from schedweb.control.encryption import decrypt, encryption_key
from schedweb.control.store.database import ROWS_AT_ONCE, allow_idle_transaction, consistent_read
from schedweb.domain.errors import Refused
from schedweb.site.backup import file
from schedweb.site.schema import applied_migrations

ENCRYPTED_PREFIX = "sealed_"  # of the name of a column that `control.encryption` fills

_NOT_KEPT = (
    "django_session",  # restoring it would undo a sign-out
    "control_signinlink",  # or make a used link work again
    "control_processheartbeat",  # or report a worker that is gone
    "control_pulse",  # the same table in a database of 0.1.0
    "control_webserver",  # or count the time since the backup as heard
)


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


def kept_tables(schema: ProjectState) -> dict[str, type[Model]]:
    return {
        model._meta.db_table: model
        for model in schema.apps.get_models(include_auto_created=True)
        if model._meta.db_table not in _NOT_KEPT
    }


def kept_columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.local_concrete_fields]
