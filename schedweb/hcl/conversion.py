"""HCL's automatic conversions between types."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from schedweb.hcl.diagnostics import InvalidValue, did_you_mean, quote
from schedweb.hcl.numbers import Number, format_number, parse_number
from schedweb.hcl.types import (
    ANY,
    BOOL,
    NUMBER,
    STRING,
    CollectionType,
    ListType,
    MapType,
    ObjectType,
    Primitive,
    SetType,
    TupleType,
    Type,
)
from schedweb.hcl.values import ListValue, MapValue, SetValue, Value, describe, type_of

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def to_string(value: Value) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | Fraction):
        return format_number(value)
    raise mismatch("text", value)


def to_number(value: Value) -> Number:
    if isinstance(value, str):
        return parse_number(value)
    if isinstance(value, int | Fraction) and not isinstance(value, bool):
        return value
    raise mismatch("a number", value)


def to_int(value: Value) -> int:
    number = to_number(value)
    if isinstance(number, int):
        return number
    raise mismatch("a whole number", number)


def to_bool(value: Value) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value in _BOOLEANS:
        return _BOOLEANS[value]
    raise mismatch("true or false", value)


def to_list(value: Value) -> list[Value]:
    if isinstance(value, list):
        return value
    raise mismatch("a list", value)


def to_map(value: Value) -> dict[str, Value]:
    if isinstance(value, dict):
        return value
    raise mismatch("a map", value)


def mismatch(wanted: str, value: Value) -> InvalidValue:
    return InvalidValue(f"expected {wanted}, but found {describe(value)}")


def convert(value: Value, target: Type) -> Value:
    """The value as the target type. Null belongs to every type."""
    if value is None:
        return None
    match target:
        case Primitive():
            return value if target == ANY else _TO_PRIMITIVE[target](value)
        case MapType():
            pairs = to_map(value)
            element = _element_type(target, pairs.values())
            return MapValue({k: _convert_part(v, element, k) for k, v in pairs.items()}, element)
        case CollectionType():
            converted = as_list(value, target.element)
            is_set = isinstance(target, SetType)
            return SetValue(converted, converted.element) if is_set else converted
        case TupleType():
            return _to_tuple(to_list(value), target)
    return _to_object(to_map(value), target)


def as_list(value: Value, element: Type = ANY) -> ListValue:
    """As a list whose elements have the given type, or else the one type that suits them all."""
    items = to_list(value)
    if element == ANY and isinstance(value, ListValue | SetValue):
        return ListValue(items, value.element)
    element = _element_type(ListType(element), items)
    return ListValue([_convert_part(item, element, i) for i, item in enumerate(items)], element)


def unify(types: Sequence[Type]) -> Type:
    """The one type that all of these convert to."""
    known = [kind for kind in types if kind != ANY]
    if all(kind == known[0] for kind in known):
        return known[0] if known else ANY
    if all(isinstance(kind, Primitive) for kind in known) and STRING in known:
        return STRING
    if all(isinstance(kind, TupleType | ListType | SetType) for kind in known):
        return _unify_sequences(known)
    if all(isinstance(kind, ObjectType | MapType) for kind in known):
        return _unify_mappings(known)
    names = " and ".join(dict.fromkeys(str(kind).partition("(")[0] for kind in known))
    raise InvalidValue(f"the values must have one type, but they mix {names}")


def _unify_sequences(types: list[Type]) -> Type:
    tuples = [kind.elements for kind in types if isinstance(kind, TupleType)]
    if len(tuples) == len(types) and len(set(map(len, tuples))) == 1:
        return TupleType(tuple(unify(column) for column in zip(*tuples, strict=True)))
    element = unify([part for kind in types for part in _parts(kind)])
    kinds = set(map(type, types))
    return SetType(element) if SetType in kinds and ListType not in kinds else ListType(element)


def _unify_mappings(types: list[Type]) -> Type:
    objects = [kind.attributes for kind in types if isinstance(kind, ObjectType)]
    if len(objects) == len(types) and all(one.keys() == objects[0].keys() for one in objects):
        return ObjectType({name: unify([one[name] for one in objects]) for name in objects[0]})
    return MapType(unify([part for kind in types for part in _parts(kind)]))


def _parts(kind: Type) -> Iterable[Type]:
    match kind:
        case CollectionType():
            return [kind.element]
        case TupleType():
            return kind.elements
        case ObjectType():
            return kind.attributes.values()
    return []


def is_open(kind: Type) -> bool:
    """Whether the type has `any` in it."""
    return kind == ANY or any(map(is_open, _parts(kind)))


def _element_type(target: CollectionType, items: Iterable[Value]) -> Type:
    """The declared element type, with any `any` in it settled by the elements themselves."""
    element = target.element
    if not is_open(element):
        return element
    found = unify([type_of(convert(item, element)) for item in items])
    return element if found == ANY else found


def _to_tuple(items: list[Value], target: TupleType) -> Value:
    if len(items) != len(target.elements):
        raise InvalidValue(f"expected {len(target.elements)} elements, but found {len(items)}")
    return [_convert_part(item, target.elements[i], i) for i, item in enumerate(items)]


def _to_object(pairs: dict[str, Value], target: ObjectType) -> Value:
    for name in target.attributes:
        if name not in pairs:
            spare = did_you_mean(name, (key for key in pairs if key not in target.attributes))
            hint = f" (there is a {quote(spare)})" if spare else ""
            raise InvalidValue(f"the key {quote(name)} is required{hint}")
    return {
        name: _convert_part(pairs[name], kind, name) for name, kind in target.attributes.items()
    }


def _convert_part(value: Value, target: Type, key: str | int) -> Value:
    try:
        return convert(value, target)
    except InvalidValue as problem:
        place = f"key {quote(key)}" if isinstance(key, str) else f"element {key}"
        raise InvalidValue(f"in {place}, {problem}") from None


_TO_PRIMITIVE = {STRING: to_string, NUMBER: to_number, BOOL: to_bool}
