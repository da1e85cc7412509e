"""Functions on maps and sets."""

import itertools

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import as_list, convert, to_list, to_map, to_string, unify
from schedweb.hcl.diagnostics import InvalidValue
from schedweb.hcl.functions.library import Library, anything, not_null, string_list, to_strings
from schedweb.hcl.limits import MAX_STEPS
from schedweb.hcl.types import TupleType
from schedweb.hcl.values import ListValue, MapValue, SetValue, Value, identity, weigh

library = Library()


@library.define("keys", to_map, uses_context=True, shallow=True)
def _keys(context: Context, pairs: dict[str, Value]) -> Value:
    context.budget.spend(len(pairs))
    return string_list(sorted(pairs)) if isinstance(pairs, MapValue) else [*sorted(pairs)]


@library.define("values", to_map, uses_context=True, shallow=True)
def _values(context: Context, pairs: dict[str, Value]) -> Value:
    context.budget.spend(len(pairs))
    items = [pairs[key] for key in sorted(pairs)]
    return ListValue(items, pairs.element) if isinstance(pairs, MapValue) else items


@library.define("lookup", to_map, to_string, not_null, uses_context=True, shallow=True)
def _lookup(context: Context, pairs: dict[str, Value], key: str, default: Value) -> Value:
    if isinstance(pairs, MapValue):
        default = convert(weigh(default, context.budget), pairs.element)
    return pairs.get(key, default)


@library.define("merge", rest=anything, uses_context=True, shallow=True)
def _merge(context: Context, *values: Value) -> Value:
    maps = [to_map(value) for value in values if value is not None]
    context.budget.spend(sum(map(len, maps)))
    merged = {key: value for pairs in maps for key, value in pairs.items()}
    elements = [value.element for value in values if isinstance(value, MapValue)]
    if elements and len(elements) == len(values) and all(one == elements[0] for one in elements):
        return MapValue(merged, elements[0])
    return merged


@library.define("zipmap", to_strings, to_list)
def _zipmap(keys: list[str], values: list[Value]) -> Value:
    if isinstance(values, SetValue):
        raise InvalidValue("the values must be a list, because a set has no order")
    if len(keys) != len(values):
        raise InvalidValue(f"there are {len(keys)} keys but {len(values)} values")
    pairs = dict(zip(keys, values, strict=True))
    return MapValue(pairs, values.element) if isinstance(values, ListValue) else pairs


def _of_one_type(lists: tuple[ListValue, ...]) -> list[ListValue]:
    element = unify([one.element for one in lists])
    return [as_list(one, element) for one in lists]


@library.define("setunion", as_list, rest=as_list)
def _setunion(*lists: ListValue) -> Value:
    alike = _of_one_type(lists)
    return SetValue(itertools.chain(*alike), alike[0].element)


@library.define("setintersection", as_list, rest=as_list)
def _setintersection(*lists: ListValue) -> Value:
    alike = _of_one_type(lists)
    common = set.intersection(*({identity(item) for item in one} for one in alike))
    return SetValue([item for item in alike[0] if identity(item) in common], alike[0].element)


@library.define("setproduct", to_list, to_list, rest=to_list, uses_context=True)
def _setproduct(context: Context, *collections: list[Value]) -> Value:
    lists = [as_list(one) for one in collections]
    count = 1
    for one in lists:
        count = min(count * len(one), MAX_STEPS)
    context.budget.spend(count * len(lists))
    rows: list[Value] = [list(row) for row in itertools.product(*lists)]
    element = TupleType(tuple(one.element for one in lists))
    if any(isinstance(one, SetValue) for one in collections):
        return SetValue(to_list(weigh(rows, context.budget)), element)
    return ListValue(rows, element)
