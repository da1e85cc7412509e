"""What Nomad's documents have in common: their JSON, times and port ranges."""

import json
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, NoReturn, TypeVar

import msgspec

from schedweb.domain.job import MAX_AMOUNT
from schedweb.domain.node import PortRange
from schedweb.formats.problems import Problem, Unreadable
from schedweb.formats.text import read_text
from schedweb.hcl.diagnostics import quote
from schedweb.hcl.json_text import fault

Document = dict[str, Any]
MAX_PORT = 65_535
Amount = Annotated[int, msgspec.Meta(ge=0, le=MAX_AMOUNT)]
PortNumber = Annotated[int, msgspec.Meta(ge=0, le=MAX_PORT)]
ZERO_TIME = "0001-01-01T00:00:00Z"  # how Go writes a time that was never set

_RANGE = re.compile(r"([0-9]{1,9})(?:\s*-\s*([0-9]{1,9}))?")
_BLANK = re.compile(r"\s*")
_JSON_WORDS = {
    "int": "a whole number",
    "float": "a fraction",
    "str": "text",
    "bool": "true or false",
}

W = TypeVar("W")
T = TypeVar("T")


class Wire(msgspec.Struct, gc=False):
    """Part of a document, under Nomad's field names. Fields that we do not use are skipped."""


class _Named(Wire):
    Name: Any = None
    ID: Any = None


def split(data: bytes | str) -> list[msgspec.Raw]:
    """The documents in a list, or in several documents and lists that follow one another."""
    try:
        return msgspec.json.decode(data, type=list[msgspec.Raw])
    except (ValueError, RecursionError):
        pass  # the slower reader takes any encoding, and says where a fault is
    values = _values(read_text(data).text if isinstance(data, bytes) else data)
    documents = [one for value in values for one in (value if isinstance(value, list) else [value])]
    return [msgspec.Raw(json.dumps(document)) for document in documents]


def _values(text: str) -> list[object]:
    decoder, position = json.JSONDecoder(parse_constant=_refuse_constant), 0
    values: list[object] = []
    while (blank := _BLANK.match(text, position)) and blank.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, blank.end())
        except json.JSONDecodeError as error:
            problem = Problem(f"This is not valid JSON: {fault(error)}.", error.lineno, error.colno)
            raise Unreadable([problem]) from None
        except (RecursionError, ValueError):
            raise Unreadable("This JSON is nested too deeply, or has too long a number.") from None
        values.append(value)
    if not values:
        raise Unreadable("There is nothing in this file.")
    return values


def _refuse_constant(name: str) -> NoReturn:
    raise Unreadable(f"This file holds {name}, which is not a JSON value. Put a number there.")


def read_each(
    documents: Iterable[msgspec.Raw], noun: str, shape: type[W], convert: Callable[[W], T]
) -> list[T]:
    """Convert every document, or name each wrong one. `convert` refuses with a ValueError."""
    decoder = msgspec.json.Decoder(shape, strict=False)  # a script may write 4000.0 or "4000"
    values, problems = [], []
    for position, document in enumerate(documents, 1):
        try:
            values.append(convert(decoder.decode(document)))
        except (ValueError, RecursionError) as error:
            problems.append(Problem(in_words(error), place=f"{noun} {position}{_name(document)}"))
    if problems:
        raise Unreadable(problems)
    return values


def in_words(error: Exception) -> str:
    """msgspec's error message, with JSON's names for types in place of Python's."""
    if not isinstance(error, msgspec.ValidationError):
        return str(error)
    complaint, _, path = str(error).partition(" - at `$")
    complaint = re.sub(r"`([^`]*?)(?: \| null)?`", lambda m: _JSON_WORDS.get(m[1], m[1]), complaint)
    field = path.strip(".`")
    return f"{field}: {complaint[0].lower()}{complaint[1:]}." if field else f"{complaint}."


def _name(document: msgspec.Raw) -> str:
    try:
        named = msgspec.json.decode(document, type=_Named)
    except (ValueError, RecursionError):
        return ""
    name = named.Name or named.ID
    return f" ({quote(name)[1:-1]})" if name and isinstance(name, str) else ""


def seconds(moment: datetime | None) -> float | None:
    if moment is None or moment.year < 1970:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def timestamp(at: float | None) -> str:
    if at is None:
        return ZERO_TIME
    return datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")


def nanoseconds(duration: float) -> int:
    return round(duration * 1e9)


def port_ranges(text: str | None) -> tuple[PortRange, ...]:
    """Read "22,8000-8010". Raises ValueError."""
    ranges = []
    for part in filter(None, map(str.strip, (text or "").split(","))):
        match = _RANGE.fullmatch(part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) <= MAX_PORT:
            raise ValueError(
                f"{quote(part)} is not a number up to {MAX_PORT}, or a range like 8000-8010."
            )
        ranges.append((int(match[1]), int(match[2] or match[1])))
    return tuple(ranges)


def port_text(ranges: Iterable[PortRange]) -> str:
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in ranges)
