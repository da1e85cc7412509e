"""Dropping and filling whole tables, to restore a backup."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from django.core.management.color import no_style
from django.db import connection
from django.db.models import Model

from schedweb.control.store import sql

ROWS_AT_ONCE = 200  # a row may hold a whole job file or record


def drop_tables(tables: Iterable[str]) -> None:
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    for table in tables:
        sql.execute(f"DROP TABLE {connection.ops.quote_name(table)}{cascade}")


@contextmanager
def filling(models: Sequence[type[Model]]) -> Iterator[None]:
    """Fill these tables in any order. Raises IntegrityError if a reference is left dangling."""
    if connection.vendor == "postgresql":  # the migrations have made some immediate
        sql.execute("SET CONSTRAINTS ALL DEFERRED")
    yield
    connection.check_constraints()
    for statement in connection.ops.sequence_reset_sql(no_style(), list(models)):
        sql.execute(statement)
    if connection.vendor == "postgresql":  # or its first plans would be for empty tables
        for model in models:
            sql.execute(f"ANALYZE {connection.ops.quote_name(model._meta.db_table)}")


def insert_rows(model: type[Model], columns: tuple[str, ...], rows: Iterator[sql.Row]) -> None:
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        sql.upsert(model, batch, always=columns)
