"""JSON with exact numbers, written the way Nomad writes it."""

import json
from collections.abc import Callable
from typing import NoReturn

from schedweb.hcl.conversion import to_string
from schedweb.hcl.diagnostics import InvalidValue
from schedweb.hcl.limits import Budget, TextBuilder, too_deep
from schedweb.hcl.numbers import parse_number
from schedweb.hcl.values import Value, from_plain

_STEPS_PER_ITEM = 4
_ESCAPED_FOR_HTML = "<>&\u2028\u2029"


def read_json(text: str, budget: Budget) -> Value:
    budget.spend(_STEPS_PER_ITEM * sum(map(text.count, ",[{.")))
    try:
        data = json.loads(
            text, parse_int=parse_number, parse_float=parse_number, parse_constant=_refuse_constant
        )
    except json.JSONDecodeError as problem:
        place = f"line {problem.lineno}, column {problem.colno}"
        raise InvalidValue(f"this is not valid JSON, at its {place}") from None
    except RecursionError:
        raise too_deep() from None
    return from_plain(data)


def write_json(value: Value, budget: Budget) -> str:
    builder = TextBuilder(budget)
    _write(value, builder.add)
    return builder.text()


def _write(value: Value, add: Callable[[str], None]) -> None:
    if isinstance(value, list):
        add("[")
        for index, item in enumerate(value):
            if index:
                add(",")
            _write(item, add)
        add("]")
    elif isinstance(value, dict):
        add("{")
        for index, name in enumerate(sorted(value)):
            add(f"{',' if index else ''}{_quoted(name)}:")
            _write(value[name], add)
        add("}")
    elif isinstance(value, str):
        add(_quoted(value))
    else:
        add("null" if value is None else to_string(value))


def _quoted(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    for character in _ESCAPED_FOR_HTML:
        if character in quoted:
            quoted = quoted.replace(character, f"\\u{ord(character):04x}")
    return quoted


def _refuse_constant(name: str) -> NoReturn:
    raise InvalidValue(f"{name} is not a JSON value")
