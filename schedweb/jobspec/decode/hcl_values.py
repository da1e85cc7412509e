"""An evaluated HCL value as the kind of value that its field holds."""

import re
from collections.abc import Callable
from fractions import Fraction

from schedweb.hcl import (
    InvalidValue,
    Value,
    describe,
    quote,
    to_bool,
    to_int,
    to_number,
    to_plain,
    to_string,
)
from schedweb.hcl.durations import parse_duration
from schedweb.jobspec.decode.limits import fitting_number, fitting_text
from schedweb.jobspec.schema.fields import Field, Kind
from schedweb.jobspec.schema.placement import AFFINITY

_AMOUNT = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([mgt])(i?b?|hz)", re.IGNORECASE)
_DAYS = re.compile(r"([0-9]{1,4})d")


def attribute_value(field: Field, value: Value) -> object:
    """Raises InvalidValue. None leaves the field unset."""
    if value is None and not field.mandatory:
        return None
    return _CONVERTERS[field.kind](field, value)


def entry_value(field: Field, value: Value) -> object:
    """The value of one attribute in a block whose names are the author's own."""
    if field.kind == "map(any)":
        return to_plain(value)
    if value is None:
        return None
    return _strings(field, value) if field.kind == "map(list(string))" else to_string(value)


def _number(field: Field, value: Value) -> int:
    if field is AFFINITY.by_key["Weight"]:
        value = int(to_number(value))  # Nomad drops a fraction here, and nowhere else
    if isinstance(value, str) and (amount := _AMOUNT.fullmatch(value)):
        _refuse_unit(field, amount)
    return fitting_number(field, to_int(value))


def _refuse_unit(field: Field, amount: re.Match[str]) -> None:
    if field.key.endswith("MB") or field.key == "CPU":
        unit, step = ("MHz", 1000) if field.key == "CPU" else ("MB", 1024)
        plain = int(Fraction(amount[1]) * step ** "mgt".index(amount[2].lower()))
        raise InvalidValue(f"it is a number of {unit} with no unit, so write {plain}")


def _duration(field: Field, value: Value) -> int:
    if isinstance(value, int) and not isinstance(value, bool):
        return fitting_number(field, value)
    if not isinstance(value, str):
        raise InvalidValue(f'a duration such as "30s" is needed, not {describe(value)}')
    if (nanoseconds := parse_duration(value)) is not None:
        return nanoseconds
    days = _DAYS.fullmatch(value)
    advice = f', so write "{int(days[1]) * 24}h"' if days else ""
    raise InvalidValue(
        f'{quote(value)} is not a duration such as "30s" or "1h30m";'
        f" the units are ns, us, ms, s, m and h{advice}"
    )


def _items(value: Value) -> list[Value]:
    if not isinstance(value, list):
        advice = f", so write [{quote(value)}]" if isinstance(value, str) else ""
        raise InvalidValue(f"a list is needed, not {describe(value)}{advice}")
    return value


def _strings(_: Field, value: Value) -> list[str]:
    return [to_string(item) for item in _items(value)]


def _string_map(_: Field, value: Value) -> dict[str, str]:
    if not isinstance(value, dict):
        raise InvalidValue(f"a map is needed, not {describe(value)}")
    return {name: to_string(item) for name, item in value.items() if item is not None}


_CONVERTERS: dict[Kind, Callable[[Field, Value], object]] = {
    "string": lambda field, value: fitting_text(field, to_string(value)),
    "number": _number,
    "bool": lambda _, value: to_bool(value),
    "duration": _duration,
    "list(string)": _strings,
    "list(number)": lambda field, value: [_number(field, item) for item in _items(value)],
    "map(string)": _string_map,
}
