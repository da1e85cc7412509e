"""Lists: `namespace`, `prefix`, `filter`, `reverse`, `per_page` and `next_token`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import NamedTuple, TypeVar
from urllib.parse import quote, unquote

import msgspec
from django.db import connection
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Left
from django.db.models.lookups import Exact

from schedweb.api.nomad.calls import Call
from schedweb.control.models import Job
from schedweb.control.models.clusters import JobRow, StampedRow
from schedweb.control.models.scoping import ClusterRows
from schedweb.control.readers import give_way
from schedweb.control.store.history import storable
from schedweb.formats.nomad.filters import read_filter
from schedweb.formats.nomad.wire import Document

R = TypeVar("R", bound=StampedRow)
J = TypeVar("J", bound=JobRow)
Writer = Callable[[Sequence[R]], Iterable[tuple[R, Document]]]

PART_BYTES = 2**18

_BATCH = 500
_encode = msgspec.json.Encoder().encode


class Page(NamedTuple):
    """A JSON array, in parts, since a long one would not fit in memory."""

    parts: Iterator[bytes]
    next_token: str = ""


def in_namespace(call: Call, model: type[J], *, unindexed: bool = False) -> QuerySet[J]:
    """`unindexed` reads the table in its own order. By any index, each page would sort it all."""
    where = {} if call.namespace == "*" else {"namespace": call.namespace}
    cluster = F("cluster_id") + 0 if unindexed else F("cluster_id")
    rows: ClusterRows[J] = ClusterRows(model).filter(Exact(cluster, call.cluster.pk), **where)
    return rows.for_reader_of(call.cluster)


def with_prefix(rows: QuerySet[R], field: str, prefix: str) -> QuerySet[R]:
    """SQLite's `startswith` would ignore case, which ids do not."""
    if not prefix:
        return rows
    if connection.vendor == "sqlite":  # which sorts by code point, so a range can use the index
        rows = rows.filter(**{f"{field}__range": (prefix, prefix + chr(sys.maxunicode) * 2)})
    return rows.filter(Exact(Left(field, len(prefix)), prefix))


def page_of(
    call: Call,
    rows: QuerySet[R],
    write: Writer[R],
    unlisted: Callable[[R], Document] | None = None,
) -> Page:
    """`unlisted` gives further fields that a filter may look at."""
    size, expression = call.number("per_page") or None, call.text("filter").strip()
    rows = _by_name(call, rows) if rows.model is Job else _by_age(call, rows)
    if expression:
        holds = read_filter(expression)
        found: Iterator[tuple[R, Document]] = (
            (row, document)
            for row, document in _written(rows.iterator(_BATCH), write)
            if holds(document | unlisted(row) if unlisted else document)
        )
    else:
        found = _written((rows[: size + 1] if size else rows).iterator(_BATCH), write)
    parts = _array(document for _, document in islice(found, size))
    if not (size or expression):
        return Page(parts)
    # The next token, or a filter's refusal of a late row, must be known before any part is sent.
    kept = _set_aside(parts)
    following = next(found, None)
    return Page(kept, _token(following[0]) if following else "")


def _written(rows: Iterator[R], write: Writer[R]) -> Iterator[tuple[R, Document]]:
    while batch := list(islice(rows, _BATCH)):
        yield from write(batch)
        if len(batch) == _BATCH:
            give_way()


def _array(documents: Iterator[Document]) -> Iterator[bytes]:
    part, comma = bytearray(b"["), b""
    for document in documents:
        part += comma + _encode(document)
        comma = b","
        if len(part) >= PART_BYTES:
            yield bytes(part)
            part.clear()
    yield bytes(part + b"]")


def _set_aside(parts: Iterator[bytes]) -> Iterator[bytes]:
    """Take them all now, into a temporary file if they are many, and give them again."""

    def replay() -> Iterator[bytes]:
        with SpooledTemporaryFile(8 * PART_BYTES) as file:
            for part in parts:
                file.write(part)
            file.seek(0)
            yield b""
            yield from iter(partial(file.read, PART_BYTES), b"")

    next(again := replay())
    return again


def _token(row: StampedRow) -> str:
    return quote(f"{row.namespace}.{row.job_id}") if isinstance(row, Job) else str(row.pk)


def _by_age(call: Call, rows: QuerySet[R]) -> QuerySet[R]:
    start, reverse = call.number("next_token"), call.flag("reverse")
    if start is not None:
        rows = rows.filter(pk__lte=start) if reverse else rows.filter(pk__gte=start)
    return rows.order_by("-pk" if reverse else "pk")


def _by_name(call: Call, rows: QuerySet[R]) -> QuerySet[R]:
    """The nomad command expects a job to come before those whose ids begin with its id."""
    sign, beyond = ("-", "lt") if call.flag("reverse") else ("", "gt")
    if token := call.text("next_token"):
        namespace, _, job_id = storable(unquote(token)).partition(".")
        same = Q(namespace=namespace, **{f"job_id__{beyond}e": job_id})
        rows = rows.filter(same | Q(**{f"namespace__{beyond}": namespace}))
    return rows.order_by(f"{sign}namespace", f"{sign}job_id")
