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
_STRAYS = {
    **dict.fromkeys("\u201c\u201d'", 'use straight double quotes (")'),
    **dict.fromkeys("#/", "JSON has no comments"),
    "\N{NO-BREAK SPACE}": "there is a no-break space here; use an ordinary one",
    "`": "remove the Markdown code fences",
}


def read_json(text: str, budget: Budget) -> Value:
    budget.spend(_STEPS_PER_ITEM * sum(map(text.count, ",[{.")))
    try:
        data = json.loads(
            text, parse_int=parse_number, parse_float=parse_number, parse_constant=_refuse_constant
        )
    except json.JSONDecodeError as problem:
        place = f"line {problem.lineno}, column {problem.colno}"
        raise InvalidValue(f"this is not valid JSON at its {place}: {fault(problem)}") from None
    except RecursionError:
        raise too_deep() from None
    return from_plain(data)


def fault(problem: json.JSONDecodeError) -> str:
    """The cause in a few words, with no full stop."""
    before, rest = problem.doc[: problem.pos], problem.doc[problem.pos :]
    if not rest.strip():
        return "it ends too early"
    if rest[0] in "}]" and before.rstrip().endswith(","):
        return "remove the comma before this bracket"
    own = problem.msg.removesuffix(" at").removesuffix(" starting")
    return _STRAYS.get(rest[0], own[0].lower() + own[1:])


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
