"""Restoring a backup in one transaction: the database ends up as it was, or as the backup is."""

import secrets
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState
from django.db.models import F, Field, Model
from django.db.models.functions import Greatest

from schedweb.control.encryption import reencrypt
from schedweb.control.models import Cluster, User
from schedweb.control.services.journal import history_mark_restore
from schedweb.control.store import database
from schedweb.control.store.history import audit
from schedweb.control.store.locks import exclusive_transaction
from schedweb.domain.errors import Refused
from schedweb.explain.words import count, moment
from schedweb.site.backup import file
from schedweb.site.backup.save import ENCRYPTED_PREFIX, kept_columns, kept_tables
from schedweb.site.schema import ensure_schema

_LEASE_COLUMNS = ("lease_holder", "lease_until")  # their holders are gone


def backup_restore(stream: IO[bytes], *, replace: bool) -> file.Header:
    header, tables = file.read(stream)
    with exclusive_transaction():
        present = _our_tables()
        if not replace:
            _refuse_to_overwrite(present)
        last_index = _last_index(present)
        database.drop_tables(present)
        models = kept_tables(_migrate_to(header.migrations))
        _fill(models, tables, header.encryption_key)
        _outdate_snapshots(last_index)
    ensure_schema(migrate=True)
    history_mark_restore(header.made_at)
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
        for noun, model in (("cluster", Cluster), ("user", User))
        if model._meta.db_table in present and (number := model.objects.count())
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


def _migrate_to(migrations: list[tuple[str, str]]) -> ProjectState:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    if any(key not in graph.nodes for key in migrations):
        raise Refused(file.NEWER)
    # Django's own plan would migrate back to any target that another one has already passed.
    order = dict.fromkeys(step for key in migrations for step in graph.forwards_plan(key))
    return executor.migrate(migrations, plan=[(graph.nodes[key], False) for key in order])


def _fill(models: dict[str, type[Model]], tables: Iterator[file.Table], key: str) -> None:
    try:
        with database.filling(list(models.values())):
            for heading, rows in tables:
                model = models.get(heading.table)
                if model is None or set(heading.columns) != set(kept_columns(model)):
                    raise Refused(
                        f"The backup's table {heading.table} does not match its migrations."
                    )
                _load(model, file.Table(heading, rows), key)
    except IntegrityError as error:
        raise Refused(f"The backup's rows do not fit together: {error}") from None


def _load(model: type[Model], table: file.Table, key: str) -> None:
    by_name = {field.attname: field for field in model._meta.local_concrete_fields}
    fields = [by_name[name] for name in table.heading.columns]
    readers = [partial(_stored, field, _reader(field, key)) for field in fields]
    rows = ([read(value) for read, value in zip(readers, row, strict=True)] for row in table.rows)
    try:
        database.insert_rows(model, tuple(str(field.column) for field in fields), rows)
    except (DataError, IntegrityError, ValidationError, ValueError, TypeError) as error:
        raise Refused(f"A row of {table.heading.table} cannot be restored: {error}") from None


def _reader(field: Field[Any, Any], key: str) -> Callable[[Any], Any]:
    if field.name in _LEASE_COLUMNS:
        return lambda _: field.get_default()
    if field.name.startswith(ENCRYPTED_PREFIX):
        return partial(reencrypt, old_key=key)
    return field.to_python


def _stored(field: Field[Any, Any], read: Callable[[Any], Any], value: object) -> object:
    return field.get_db_prep_save(read(value), connection)


def _outdate_snapshots(last_index: int) -> None:
    """An index never goes back, so whoever remembers an older one reads everything again."""
    index = Greatest(F("index"), last_index) + 1
    Cluster.objects.update(index=index, horizon=index, stamp=secrets.token_hex(8))
