"""Restoring a backup in one transaction: the database ends up as it was, or as the backup is."""

import secrets
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState
from django.db.models import F, Field, Model
from django.db.models.functions import Greatest

from schedweb.control.encryption import reencrypt
from schedweb.control.models import Cluster
from schedweb.control.store import sql
from schedweb.control.store.history import audit
from schedweb.domain.errors import Refused
from schedweb.explain.words import count, moment
from schedweb.site.backup import file
from schedweb.site.backup.exclusive import sole_transaction
from schedweb.site.backup.tables import SEALED_PREFIX, kept_columns, kept_tables
from schedweb.site.schema import ensure_schema

_ROWS_AT_ONCE = 200
_LEASE_COLUMNS = ("lease_holder", "lease_until")  # their holders are gone


def backup_restore(stream: IO[bytes], *, replace: bool) -> file.Header:
    header, tables = file.read(stream)
    with sole_transaction():
        present = _our_tables()
        if not replace:
            _refuse_to_overwrite(present)
        last_index = _last_index(present)
        _drop(present)
        models = kept_tables(_migrate_to(header.migrations))
        _fill(models, tables, header.encryption_key)
        _outdate_snapshots(last_index)
    ensure_schema(migrate=True)
    audit(None, "backup.restore", moment(header.made_at), f"made by release {header.release}")
    return header


def _our_tables() -> list[str]:
    """Including those that only another release of schedweb knows."""
    known = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    return [
        table
        for table in connection.introspection.table_names()
        if table in known or table == "django_migrations" or table.startswith("control_")
    ]


def _refuse_to_overwrite(present: list[str]) -> None:
    held = [
        count(number, noun)
        for noun in ("cluster", "user")
        if f"control_{noun}" in present
        for (number,) in sql.fetch(f"SELECT COUNT(*) FROM control_{noun}")
        if number
    ]
    if held:
        raise Refused(
            f"The database already holds {' and '.join(held)}."
            " To discard all that it holds, add --replace."
        )


def _last_index(present: list[str]) -> int:
    if Cluster._meta.db_table not in present:
        return 0
    return max(Cluster.objects.values_list("index", flat=True), default=0)


def _drop(tables: list[str]) -> None:
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    for table in tables:
        sql.execute(f"DROP TABLE {connection.ops.quote_name(table)}{cascade}")


def _migrate_to(migrations: list[tuple[str, str]]) -> ProjectState:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    if any(key not in graph.nodes for key in migrations):
        raise Refused(file.NEWER)
    # Django's own plan would migrate back to any target that another one has already passed.
    order = dict.fromkeys(step for key in migrations for step in graph.forwards_plan(key))
    return executor.migrate(migrations, plan=[(graph.nodes[key], False) for key in order])


def _fill(models: dict[str, type[Model]], tables: Iterator[file.Table], key: str) -> None:
    if connection.vendor == "postgresql":  # the migrations have made some immediate
        sql.execute("SET CONSTRAINTS ALL DEFERRED")
    for heading, rows in tables:
        model = models.get(heading.table)
        if model is None or set(heading.columns) != set(kept_columns(model)):
            raise Refused(f"The backup's table {heading.table} does not match its migrations.")
        _load(model, file.Table(heading, rows), key)
    try:
        connection.check_constraints()
    except IntegrityError as error:
        raise Refused(f"The backup's rows do not fit together: {error}") from None
    for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
        sql.execute(statement)
    if connection.vendor == "postgresql":  # or its first plans would be for empty tables
        sql.execute(f"ANALYZE {', '.join(map(connection.ops.quote_name, models))}")


def _load(model: type[Model], table: file.Table, key: str) -> None:
    by_name = {field.attname: field for field in model._meta.local_concrete_fields}
    fields = [by_name[name] for name in table.heading.columns]
    readers = [partial(_stored, field, _reader(field, key)) for field in fields]
    rows = ([read(value) for read, value in zip(readers, row, strict=True)] for row in table.rows)
    try:
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            sql.upsert(model, batch, always=tuple(str(field.column) for field in fields))
    except (DataError, IntegrityError, ValidationError, ValueError, TypeError) as error:
        raise Refused(f"A row of {table.heading.table} cannot be restored: {error}") from None


def _reader(field: Field[Any, Any], key: str) -> Callable[[Any], Any]:
    if field.name in _LEASE_COLUMNS:
        return lambda _: field.get_default()
    if field.name.startswith(SEALED_PREFIX):
        return partial(reencrypt, old_key=key)
    return field.to_python


def _stored(field: Field[Any, Any], read: Callable[[Any], Any], value: object) -> object:
    return field.get_db_prep_save(read(value), connection)


def _outdate_snapshots(last_index: int) -> None:
    """An index never goes back, so whoever remembers an older one reads everything again."""
    index = Greatest(F("index"), last_index) + 1
    Cluster.objects.update(index=index, horizon=index, stamp=secrets.token_hex(8))
