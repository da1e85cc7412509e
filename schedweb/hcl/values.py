"""Values are plain Python data. A tuple is a list and an object is a dict."""

import json
from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from typing import TypeAlias

from schedweb.hcl.diagnostics import InvalidValue, MissingFile, quote
from schedweb.hcl.limits import CHARACTERS_PER_STEP, MAX_DEPTH, Budget, too_deep
from schedweb.hcl.numbers import format_number, from_float, normalize
from schedweb.hcl.source import compose
from schedweb.hcl.types import (
    ANY,
    BOOL,
    NUMBER,
    STRING,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
)

Value: TypeAlias = bool | str | int | Fraction | list["Value"] | dict[str, "Value"] | None
Plain: TypeAlias = bool | str | int | float | list["Plain"] | dict[str, "Plain"] | None

_FRACTION_STEPS = 20


class ListValue(list[Value]):
    """A list proper: unlike a tuple, its elements have one type."""

    __slots__ = ("element",)

    def __init__(self, items: Iterable[Value], element: Type) -> None:
        super().__init__(items)
        self.element = element


class SetValue(list[Value]):
    """Distinct values in sorted order. It can be looped over, but not indexed."""

    __slots__ = ("element",)

    def __init__(self, items: Iterable[Value], element: Type) -> None:
        super().__init__(sorted(distinct(items), key=_set_order))
        self.element = element


class MapValue(dict[str, Value]):
    """A map proper: unlike an object, its values have one type."""

    __slots__ = ("element",)

    def __init__(self, items: Mapping[str, Value], element: Type) -> None:
        super().__init__(items)
        self.element = element


class Absent(str):
    """Holds the place, in a collection, of a value that needs a file that was not uploaded.

    The rest of the collection stays usable. The error is raised when this element is used.
    """

    cause: MissingFile

    @classmethod
    def because(cls, cause: MissingFile) -> "Absent":
        absent = cls()
        absent.cause = cause
        return absent


def present(value: Value) -> Value:
    if isinstance(value, Absent):
        raise MissingFile(value.cause.path, value.cause.diagnostics[0].span)
    return value


def weigh(value: Value, budget: Budget, *, allow_absent: bool = False) -> Value:
    """Pay for walking the whole value. Shared parts can make it far larger than its memory."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        below: list[Value] = []
        for item in level:
            if isinstance(item, str):
                budget.spend(
                    len(item if allow_absent else str(present(item))) // CHARACTERS_PER_STEP
                )
            elif isinstance(item, list):
                budget.spend(len(item))
                below += item
            elif isinstance(item, dict):
                budget.spend(len(item) + sum(map(len, item)) // CHARACTERS_PER_STEP)
                below += item.values()
            elif type(item) is Fraction:
                budget.spend(_FRACTION_STEPS)
        if not below:
            return value
        level = below
    raise too_deep()


def type_of(value: Value) -> Type:
    match value:
        case str():
            return STRING
        case bool():
            return BOOL
        case None:
            return ANY
        case ListValue():
            return ListType(value.element)
        case SetValue():
            return SetType(value.element)
        case MapValue():
            return MapType(value.element)
        case list():
            return TupleType(tuple(map(type_of, value)))
        case dict():
            return ObjectType({name: type_of(item) for name, item in value.items()})
    return NUMBER


def identity(value: Value) -> Hashable:
    """A key that two values share only if they are equal, in type as well as content."""
    if isinstance(value, list):
        return type(value), tuple(map(identity, value))
    if isinstance(value, dict):
        return type(value), tuple((name, identity(value[name])) for name in sorted(value))
    if isinstance(value, str) or value is None:
        return value
    # As text, because numbers with equal hashes are easy to write, and True == 1.
    return Fraction, str(value)


def distinct(values: Iterable[Value]) -> list[Value]:
    return list({identity(value): value for value in values}.values())


def entries(collection: Value) -> list[tuple[Value, Value]]:
    """The keys and values that a loop sees, in its order."""
    if isinstance(collection, SetValue):
        return [(item, item) for item in collection]
    if isinstance(collection, list):
        return list(enumerate(collection))
    if isinstance(collection, dict):
        return [(key, collection[key]) for key in sorted(collection)]
    raise InvalidValue(
        f"only a list, a set or a map can be looped over, not {describe(collection)}"
    )


def describe(value: Value) -> str:
    """A few words for a value in a message."""
    match value:
        case None:
            return "null"
        case bool():
            return "true" if value else "false"
        case str():
            return f"the text {quote(value)}"
        case list():
            return "a set" if isinstance(value, SetValue) else "a list"
        case dict():
            return "a map"
    return f"the number {quote(format_number(value))[1:-1]}"


def to_plain(value: Value) -> Plain:
    """As JSON data, with sorted keys."""
    if isinstance(value, list):
        return [to_plain(item) for item in value]
    if isinstance(value, dict):
        return {name: to_plain(value[name]) for name in sorted(value)}
    if isinstance(value, Fraction):
        return float(value) if abs(value) < 2**53 else round(value)
    return value


def from_plain(data: object, depth: int = 0) -> Value:
    """The value of JSON data."""
    if depth > MAX_DEPTH:
        raise too_deep()
    match data:
        case None | bool():
            return data
        case str():
            return clean_text(data)
        case int() | Fraction():
            return normalize(data)
        case float():
            return from_float(data)
        case list() | tuple():
            return [from_plain(item, depth + 1) for item in data]
        case dict():
            return {clean_text(str(k)): from_plain(item, depth + 1) for k, item in data.items()}
    raise InvalidValue("only text, numbers, true, false, null, lists and maps are values")


def clean_text(text: str) -> str:
    """Outside text as HCL holds it: composed, with no half of a surrogate pair."""
    if text.isascii():
        return text
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return compose(whole)


def _set_order(value: Value) -> tuple[int, str | int | Fraction]:
    if value is None:
        return 3, 0
    if isinstance(value, list | dict):
        return 2, json.dumps(to_plain(value), ensure_ascii=False)
    return int(isinstance(value, str)), value
