"""Kinds of transaction, filling whole tables, and other needs for which the ORM has no call."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Model

from schedweb.control.store import sql

T = TypeVar("T")

_MOST_PARAMETERS = 900  # below the limit of any build of SQLite
_SQLITE_NORMAL = 1  # may lose the last commits, but never damages the file

_reading = ContextVar("reading", default=False)

ROWS_AT_ONCE = 200  # a row may hold a whole job file or record


def chunks(values: Iterable[T]) -> Iterator[list[T]]:
    """Split values so that each part fits in one `IN (...)`."""
    whole = list(values)
    return (whole[i : i + _MOST_PARAMETERS] for i in range(0, len(whole), _MOST_PARAMETERS))


@contextmanager
def consistent_read() -> Iterator[None]:
    """See the database as of one moment. `atomic` would take SQLite's write lock."""
    if connection.in_atomic_block or _reading.get():
        yield
        return
    sql.execute(
        "BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ"
    )
    _reading.set(True)
    try:
        yield
    finally:
        _reading.set(False)
        connection.rollback()


@contextmanager
def unsynced_write() -> Iterator[None]:
    """A transaction that does not wait for the disk, for what a power cut would void anyway."""
    if connection.in_atomic_block:  # the outer transaction decides
        yield
        return
    if connection.vendor != "sqlite":
        with transaction.atomic(durable=True):
            sql.execute("SET LOCAL synchronous_commit = off")
            yield
        return
    ((usual,),) = sql.fetch("PRAGMA synchronous")
    sql.execute(f"PRAGMA synchronous = {min(usual, _SQLITE_NORMAL)}")
    try:
        with transaction.atomic(durable=True):
            yield
    finally:
        sql.execute(f"PRAGMA synchronous = {usual}")


def allow_idle_transaction() -> None:
    """Exempt the open transaction from PostgreSQL's limit on pauses between statements."""
    if connection.vendor == "postgresql":
        sql.execute("SET LOCAL idle_in_transaction_session_timeout = 0")


def integrity_faults() -> list[str]:
    if connection.vendor != "sqlite":
        return []  # PostgreSQL has no such check without an extension
    return [line for (line,) in sql.fetch("PRAGMA quick_check") if line != "ok"]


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
