"""Walks a job in Nomad's JSON beside the schema. As in Nomad, keys may be in any case."""

import math
from collections.abc import Callable
from typing import Any

from schedweb.hcl import InvalidValue, Span, describe, quote
from schedweb.jobspec.decode.json_text import Located
from schedweb.jobspec.decode.limits import MAX_NAME_LENGTH, Budget, fitting_number, fitting_text
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.fields import INT64, Block, Field, Kind
from schedweb.jobspec.schema.jobs import GROUP, JOB, TASK
from schedweb.jobspec.section import Section

_NO_SPANS: dict[str, Span] = {}


def decode_json(data: object, report: Report) -> Section | None:
    """Decode a job, with or without its {"Job": ...} wrapper. Raises LimitExceeded."""
    if isinstance(data, dict):
        wrapped = [value for key, value in data.items() if key.lower() == "job"]
        data = wrapped[0] if wrapped else data
    if not isinstance(data, dict):
        report.error(None, f"A job in JSON is an object, not {_described(data)}.")
        return None
    if data and not any(key.lower() in JOB.by_lower_key for key in data):
        message = "This is not a job in Nomad's JSON, as `nomad job run -output` writes it."
        report.error(_spans(data).get(""), f'{message} It has no "ID" or "TaskGroups".')
        return None
    return _section(JOB, data, report, Budget())


def _section(block: Block, data: dict[str, Any], report: Report, budget: Budget) -> Section:
    spans = _spans(data)
    section = Section(block, spans.get(""))
    budget.count_block(spans.get(""))
    if block in (GROUP, TASK) and isinstance(name := data.get("Name"), str):
        report = report.within("group" if block is GROUP else "task", name)
    for key, value in data.items():
        if value is None:
            continue
        field = block.stored.get(key) or block.by_lower_key.get(key.lower())
        if field is None:
            _ignore(block, key, value, spans.get(key), report)
        elif not spans and _is_plain(field, value):
            section[field.key] = value
        else:
            _member(section, field, value, spans.get(key), report, budget)
    budget.count_pattern(section)
    return section


def _is_plain(field: Field, value: object) -> bool:
    """Most values need no conversion, and are too small to count."""
    if type(value) is str:
        return field.kind == "string" and len(value) <= MAX_NAME_LENGTH and value.isascii()
    if type(value) is int:
        return field.kind in ("number", "duration") and value in field.holds
    return type(value) is bool and field.kind == "bool"


def _member(
    section: Section, field: Field, value: object, span: Span | None, report: Report, budget: Budget
) -> None:
    try:
        if field.block:
            section[field.key] = _inner(field, field.block, value, report, budget)
        else:
            budget.count_value(value, span)
            section[field.key] = _CONVERTERS[field.kind](field, value)
    except InvalidValue as problem:
        report.error(span, f"Bad value for {field.key}: {problem}.")
    if span:
        section.spans[field.key] = span
        if field.key == "Meta":
            section.spans |= {f"Meta.{name}": at for name, at in _spans(value).items()}


def _spans(data: object) -> dict[str, Span]:
    return data.spans if isinstance(data, Located) else _NO_SPANS


def _ignore(block: Block, key: str, value: object, span: Span | None, report: Report) -> None:
    known = block.by_key.get(key)
    if value and not (known and known.syntax == "json"):
        in_hcl = block.attributes.get(key.lower()) or block.blocks.get(key.lower())
        meant = in_hcl.key if in_hcl and in_hcl.stored else report.suggest(key, block.stored)
        report.warn(span, f"There is no field {quote(key)} here, so it is ignored.", meant)


def _inner(field: Field, block: Block, value: object, report: Report, budget: Budget) -> object:
    if field.kind == "block":
        return _section(block, _object(value), report, budget)
    if field.kind == "blocks":
        return [_section(block, _object(item), report, budget) for item in _list(value)]
    return {
        _text(name): _section(block, _object(item), report, budget)
        for name, item in _object(value).items()
    }


def _described(value: Any) -> str:
    return repr(value) if isinstance(value, float) else describe(value)


def _wrong(wanted: str, value: object) -> InvalidValue:
    return InvalidValue(f"{wanted} is needed, not {_described(value)}")


def _object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _wrong("an object", value)
    return value


def _list(value: object) -> list[object]:
    if not isinstance(value, list):
        raise _wrong("a list", value)
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise _wrong("text", value)
    if not value.isascii():
        # Half of a surrogate pair cannot be stored; like Nomad, show it as a replacement mark.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value


def _number(field: Field, value: object) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int:
        unit = " of nanoseconds" if field.kind == "duration" else ""
        raise _wrong(f"a whole number{unit}", value)
    return fitting_number(field, value)


def _flag(_: Field, value: object) -> bool:
    if not isinstance(value, bool):
        raise _wrong("true or false", value)
    return value


def _texts(_: Field, value: object) -> list[str]:
    return [_text(item) for item in _list(value)]


def _free(value: object) -> object:
    """A copy of free-form data, in which 1.0 and 1 are the same."""
    if isinstance(value, dict):
        return {_text(name): _free(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_free(item) for item in value]
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InvalidValue("JSON cannot hold infinity or NaN")
        return int(value) if value.is_integer() and int(value) in INT64 else value
    return _text(value) if isinstance(value, str) else value


_CONVERTERS: dict[Kind, Callable[[Field, object], object]] = {
    "string": lambda field, value: fitting_text(field, _text(value)),
    "number": _number,
    "duration": _number,
    "bool": _flag,
    "list(string)": _texts,
    "list(number)": lambda field, value: [_number(field, item) for item in _list(value)],
    "map(string)": lambda _, value: {
        _text(name): _text(item) for name, item in _object(value).items() if item is not None
    },
    "map(list(string))": lambda field, value: {
        _text(name): item and _texts(field, item) for name, item in _object(value).items()
    },
    "map(any)": lambda _, value: _free(_object(value)),
}
