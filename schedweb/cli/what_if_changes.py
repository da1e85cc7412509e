"""A what-if's change as it is typed: its kind, some plain words, and `name=value` for the rest."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from schedweb.advice.parameters import Parameter, parameters
from schedweb.advice.selection import Selection
from schedweb.advice.what_if.changes import KINDS, Step, SubmitJob
from schedweb.cli.job_options import load_source
from schedweb.domain.errors import Refused
from schedweb.explain.words import listing
from schedweb.formats.durations import seconds
from schedweb.formats.inventory.quantities import amount, capacity
from schedweb.formats.repeats import Repeated
from schedweb.jobspec import JobRefused


def read_change(
    text: str, var: list[str] | None, var_file: list[Path] | None, encoding: list[str] | None = None
) -> Step:
    """Raises Refused."""
    try:
        kind, *words = shlex.split(text) or [""]
        if kind not in KINDS:
            raise ValueError(f"it must start with {listing(sorted(KINDS), joint='or')}")
        if kind == "submit":
            if len(words) != 1:
                raise ValueError("name one job file")
            return read_submission(Path(words[0]), var, var_file, encoding)
        step = msgspec.convert(_fields(KINDS[kind], words), KINDS[kind], strict=False)
    except ValueError as problem:
        raise Refused(f'Cannot read the change "{text}": {problem}') from None
    return step


def read_selection(text: str) -> dict[str, Any]:
    """The fields of a `Selection`, from words such as `rack=r1` or names. Raises Refused."""
    try:
        return msgspec.structs.asdict(
            msgspec.convert(_fields(Selection, shlex.split(text)), Selection)
        )
    except ValueError as problem:
        raise Refused(f'Cannot read the selection "{text}": {problem}') from None


def read_submission(
    file: Path,
    var: list[str] | None,
    var_file: list[Path] | None,
    encoding: list[str] | None = None,
) -> SubmitJob:
    try:
        step = SubmitJob(source=load_source(file, var, var_file, encoding))
        step.job()
    except JobRefused as refusal:
        raise Refused(f"{file}: {refusal}") from None
    return step


def _fields(change: type[Step | Selection], words: list[str]) -> dict[str, Any]:
    known = {parameter.name: parameter for parameter in parameters(change)}
    positional = [name for name, each in known.items() if each.input.positional]
    prefixed = {each.input.prefix: name for name, each in known.items() if each.input.prefix}
    plain = [word for word in words if "=" not in word]
    fields: dict[str, Any] = {}
    implied: dict[str, int] = {}
    selects = issubclass(change, Selection)
    if selects:
        fields["nodes"] = _names(",".join(plain))
    elif extra := plain[len(positional) :]:
        raise ValueError(f'"{extra[0]}" should be written as name=value')
    else:
        fields = {n: _value(known[n], word) for n, word in zip(positional, plain, strict=False)}
    for name, _, value in (word.partition("=") for word in words if "=" in word):
        prefix, _, key = name.partition(".")
        if name == "nodes" and selects:
            fields[name] += _names(value)
        elif name in known:
            _set_once(fields, name, _value(known[name], value))
            implied |= known[name].implied(value)
        elif selects:
            _set_once(fields.setdefault("where", {}), name, value)
        elif prefix in prefixed and key:
            _set_once(fields.setdefault(prefixed[prefix], {}), key, value)
        else:
            raise ValueError(f'there is no "{name}" here, only {listing(list(known))}')
    return implied | fields


def _value(parameter: Parameter, text: str) -> object:
    match parameter.kind:
        case "number":
            return _number(parameter, text)
        case "duration":
            return _duration(parameter, text)
        case "names" | "choices":
            return _names(text)
        case _:
            return text


def _number(parameter: Parameter, text: str) -> int:
    details, (low, high) = parameter.input, parameter.input.limits
    if details.scale:
        return (capacity if details.is_capacity else amount)(text, details.scale)
    with suppress(msgspec.ValidationError):
        if low <= (number := msgspec.convert(text, int, strict=False)) <= high:
            return number
    raise ValueError(f"{parameter.name} is a whole number from {low} to {high:,}")


def _set_once(fields: dict[str, Any], name: str, value: object) -> None:
    if name in fields:
        raise Repeated(name)
    fields[name] = value


def _duration(parameter: Parameter, text: str) -> float | None:
    try:
        return None if text == "none" else seconds(text)
    except ValueError:
        raise ValueError(f"a {parameter.name} is a duration such as 10m or 7d, or none") from None


def _names(text: str) -> list[str]:
    return [name for name in text.split(",") if name]
