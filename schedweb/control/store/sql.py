"""Plain SQL for the paths that every write takes, where the ORM would cost more than the database.

Every statement means the same to SQLite and PostgreSQL. Values always travel as parameters.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model

M = TypeVar("M", bound=Model)
Row = Sequence[Any]


def execute(statement: str, *values: Any) -> int:
    """Return how many rows changed."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return int(cursor.rowcount)


def execute_many(statement: str, rows: Sequence[Row]) -> None:
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(statement, rows)


def fetch(statement: str, *values: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall())


def stream(statement: str, *values: Any) -> Iterator[tuple[Any, ...]]:
    """Like `fetch`, for more rows than should be in memory at once."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        while rows := cursor.fetchmany(1000):
            yield from rows


def find(model: type[M], condition: str, *values: Any) -> list[M]:
    """Like `model.objects.filter`, for models whose columns need no conversion."""
    names = columns_of(model)
    statement = f"SELECT {_listed(names)} FROM {model._meta.db_table} WHERE {condition}"
    return [model.from_db("default", names, row) for row in fetch(statement, *values)]


def first(model: type[M], condition: str, *values: Any) -> M | None:
    return next(iter(find(model, condition, *values)), None)


def upsert(
    model: type[Model],
    rows: Sequence[Row],
    *,
    key: tuple[str, ...] = (),
    first: tuple[str, ...] = (),
    always: tuple[str, ...] = (),
) -> None:
    """Insert rows of `key + first + always`. Where the key exists, update only `always`."""
    execute_many(_upsert_statement(model._meta.db_table, key, first, always), rows)


def save(instances: Sequence[Model], *, key: tuple[str, ...] = ()) -> None:
    """Store whole instances of one model, matching them by `key` rather than by their ids."""
    if instances:
        model = type(instances[0])
        others = tuple(name for name in columns_of(model) if name not in ("id", *key))
        upsert(model, list(map(attrgetter(*key, *others), instances)), key=key, always=others)


def copy(model: type[Model], condition: str, *values: Any, **replaced: Any) -> None:
    """Duplicate the rows that meet the condition, in order, with some columns replaced."""
    table = model._meta.db_table
    kept = tuple(name for name in columns_of(model) if name not in ("id", *replaced))
    execute(
        f"INSERT INTO {table} ({_listed((*replaced, *kept))})"
        f" SELECT {marks(replaced)}, {_listed(kept)} FROM {table} WHERE {condition} ORDER BY id",
        *replaced.values(),
        *values,
    )


def marks(values: Iterable[object]) -> str:
    return ", ".join("%s" for _ in values)


def for_update() -> str:
    """What makes a SELECT lock its rows. In SQLite the transaction has locked them all."""
    return "" if connection.vendor == "sqlite" else " FOR NO KEY UPDATE"


def skip_locked() -> str:
    return "" if connection.vendor == "sqlite" else " SKIP LOCKED"


@cache
def columns_of(model: type[Model]) -> tuple[str, ...]:
    return tuple(field.attname for field in model._meta.fields)


@cache
def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(f'"{name}"' for name in names)


@cache
def _upsert_statement(
    table: str, key: tuple[str, ...], first: tuple[str, ...], always: tuple[str, ...]
) -> str:
    names = key + first + always
    insert = f"INSERT INTO {table} ({_listed(names)}) VALUES ({marks(names)})"
    if not key:
        return insert
    updates = ", ".join(f'"{name}" = excluded."{name}"' for name in always)
    return f"{insert} ON CONFLICT ({_listed(key)}) DO UPDATE SET {updates}"
