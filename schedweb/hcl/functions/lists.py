"""Functions on lists."""

from collections.abc import Iterator

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import (
    as_list,
    convert,
    mismatch,
    to_int,
    to_list,
    to_number,
    to_string,
    unify,
)
from schedweb.hcl.diagnostics import InvalidValue
from schedweb.hcl.functions.library import Library, anything, not_null, string_list, to_strings
from schedweb.hcl.numbers import Number, normalize
from schedweb.hcl.operators import get_index
from schedweb.hcl.types import NUMBER, STRING, ListType
from schedweb.hcl.values import (
    ListValue,
    MapValue,
    SetValue,
    Value,
    distinct,
    identity,
    type_of,
    weigh,
)

library = Library()

_LONGEST_RANGE = 1024


def _ordered(value: Value) -> list[Value]:
    if isinstance(value, SetValue):
        raise mismatch("a list", value)
    return to_list(value)


def _like(original: list[Value], items: list[Value]) -> Value:
    """A list if the original's elements had one type, and otherwise a tuple."""
    if isinstance(original, ListValue | SetValue):
        return ListValue(items, original.element)
    return items


@library.define("length", anything, shallow=True)
def _length(collection: Value) -> int:
    if isinstance(collection, list | MapValue):
        return len(collection)
    if isinstance(collection, dict):
        raise InvalidValue("Nomad cannot count an object's keys this way. Use length(keys(...))")
    advice = ". For text, use strlen" if isinstance(collection, str) else ""
    raise InvalidValue(f"{mismatch('a list or a map', collection)}{advice}")


@library.define("element", _ordered, to_int, shallow=True)
def _element(items: list[Value], index: int) -> Value:
    if not items:
        raise InvalidValue("the list is empty")
    return items[index % len(items)]


@library.define("index", anything, not_null, shallow=True)
def _index(collection: Value, key: Value) -> Value:
    """Unlike Terraform's function of this name, it looks up by key."""
    is_map = isinstance(collection, MapValue)
    if not is_map:
        _ordered(collection)
    if isinstance(key, str) != is_map:
        raise mismatch("a key" if is_map else "an element's number", key)
    return get_index(collection, key)


@library.define("contains", to_list, not_null)
def _contains(items: list[Value], wanted: Value) -> bool:
    return identity(wanted) in map(identity, items)


@library.define("chunklist", as_list, to_int)
def _chunklist(items: ListValue, size: int) -> Value:
    if size < 0:
        raise InvalidValue("the size cannot be negative")
    size = size or len(items) or 1
    chunks = [_like(items, items[start : start + size]) for start in range(0, len(items), size)]
    return ListValue(chunks, ListType(items.element))


@library.define("coalesce", rest=anything)
def _coalesce(*values: Value) -> Value:
    kind = unify([type_of(value) for value in values])
    for value in values:
        if value is not None:
            return convert(value, kind)
    raise InvalidValue("every argument is null")


@library.define("coalescelist", rest=_ordered)
def _coalescelist(*lists: list[Value]) -> Value:
    for items in lists:
        if items:
            return items
    raise InvalidValue("every list is empty")


@library.define("compact", lambda value: as_list(value, STRING))
def _compact(items: list[Value]) -> Value:
    return string_list([to_string(item) for item in items if item])


@library.define("concat", _ordered, rest=_ordered, uses_context=True, shallow=True)
def _concat(context: Context, *lists: list[Value]) -> Value:
    context.budget.spend(sum(map(len, lists)))
    items = [item for one in lists for item in one]
    if not all(isinstance(one, ListValue) for one in lists):
        return items
    weigh(items, context.budget)
    try:
        return convert(items, unify([type_of(one) for one in lists]))
    except InvalidValue:
        return items


@library.define("distinct", as_list)
def _distinct(items: ListValue) -> Value:
    return _like(items, distinct(items))


@library.define("flatten", to_list)
def _flatten(items: list[Value]) -> Value:
    return list(_leaves(items))


def _leaves(items: list[Value]) -> Iterator[Value]:
    pending = items[::-1]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += reversed(item)
        else:
            yield item


@library.define("range", to_number, rest=to_number)
def _range(*bounds: Number) -> Value:
    if len(bounds) > 3:
        raise InvalidValue("it takes one, two or three arguments")
    start, end = (0, bounds[0]) if len(bounds) == 1 else bounds[:2]
    step = bounds[2] if len(bounds) == 3 else -1 if end < start else 1
    if start == end:
        return ListValue([], NUMBER)
    if (end - start) * step <= 0:
        raise InvalidValue("the step must lead from the start towards the end")
    count = -((start - end) // step)
    if count > _LONGEST_RANGE:
        raise InvalidValue(f"it would make more than {_LONGEST_RANGE:,} numbers, the limit")
    return ListValue([normalize(start + step * index) for index in range(count)], NUMBER)


@library.define("slice", _ordered, to_int, to_int)
def _slice(items: list[Value], start: int, end: int) -> Value:
    if not 0 <= start <= end <= len(items):
        raise InvalidValue(f"the start and end must be in order, from 0 to {len(items)}")
    return _like(items, items[start:end])


@library.define("sort", to_strings)
def _sort(items: list[str]) -> Value:
    return string_list(sorted(items))
