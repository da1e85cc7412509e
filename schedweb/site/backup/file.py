"""A backup's format: gzipped lines of JSON. A header, then each table's heading and its rows."""

import base64
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any, NamedTuple

import msgspec

from schedweb.domain.errors import Refused

FORMAT = 1
NEWER = "A newer schedweb wrote this backup. Upgrade this one."

_LONGEST_HEADER = 2**20


class Header(msgspec.Struct, frozen=True):
    schedweb_backup: int  # the format
    release: str
    made_at: float
    migrations: list[tuple[str, str]]
    encryption_key: str = msgspec.field(name="sealing_key")


class Heading(msgspec.Struct, frozen=True):
    table: str
    columns: list[str]
    rows: int


class Table(NamedTuple):
    heading: Heading
    rows: Iterator[Sequence[Any]]


def write(stream: IO[bytes], header: Header, tables: Iterable[Table]) -> None:
    with gzip.GzipFile("", "wb", compresslevel=4, fileobj=stream) as packed:
        packed.write(_line(msgspec.to_builtins(header)))
        for heading, rows in tables:
            packed.write(_line(msgspec.to_builtins(heading)))
            for row in rows:
                packed.write(_line(row))
        packed.write(_line(None))  # a writer that fails halfway still closes its gzip stream


def read(stream: IO[bytes]) -> tuple[Header, Iterator[Table]]:
    """Read each table's rows before asking for the next. Only the end proves the file whole."""
    packed = gzip.GzipFile("", "rb", fileobj=stream)
    try:
        fields = json.loads(packed.readline(_LONGEST_HEADER))
        if fields["schedweb_backup"] > FORMAT:
            raise Refused(NEWER)
        return msgspec.convert(fields, Header), _tables(_values(packed))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, LookupError, TypeError):
        raise Refused("This is not a file that `schedweb backup` wrote.") from None


def _tables(values: Iterator[Any]) -> Iterator[Table]:
    for value in values:
        try:
            heading = msgspec.convert(value, Heading)
        except msgspec.ValidationError as error:
            raise _damaged(error) from None
        yield Table(heading, islice(values, heading.rows))


def _values(packed: gzip.GzipFile) -> Iterator[Any]:
    try:
        for line in packed:
            if (value := json.loads(line)) is None:
                packed.read()  # which compares the checksum
                return
            yield value
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise _damaged(error) from None
    raise _damaged("it has no last line")


def _damaged(cause: object) -> Refused:
    return Refused(f"The backup is damaged or cut short ({cause}).")


def _line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), default=_as_text).encode() + b"\n"


def _as_text(value: object) -> str:
    """In the forms that Django's fields read back."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
