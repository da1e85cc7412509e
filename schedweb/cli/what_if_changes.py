"""A what-if's change as it is typed: its kind, some plain words, and `name=value` for the rest."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import msgspec

from schedweb.advice.selection import Selection
from schedweb.advice.what_if.changes import Step, SubmitJob
from schedweb.cli.job_options import load_source
from schedweb.domain.errors import Refused
from schedweb.explain.words import listing
from schedweb.formats.durations import seconds
from schedweb.formats.inventory.quantities import SIZE, SPEED, amount, capacity
from schedweb.formats.repeats import Repeated
from schedweb.jobspec import JobRefused

_KINDS = {str(step.__struct_config__.tag): step for step in get_args(Step)}
_PLAIN_WORDS = {
    "add": ["count"],
    "release": ["reservation"],
    "scale": ["job", "count"],
    "stop": ["job"],
}


def read_change(
    text: str, var: list[str] | None, var_file: list[Path] | None, encoding: list[str] | None = None
) -> Step:
    """Raises Refused."""
    try:
        kind, *words = shlex.split(text) or [""]
        if kind not in _KINDS:
            raise ValueError(f"it must start with {listing(sorted(_KINDS), joint='or')}")
        if kind == "submit":
            if len(words) != 1:
                raise ValueError("name one job file")
            return read_submission(Path(words[0]), var, var_file, encoding)
        step: Step = msgspec.convert(_fields(kind, words), Step, strict=False)
    except ValueError as problem:
        raise Refused(f'Cannot read the change "{text}": {str(problem).rstrip(".")}.') from None
    return step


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


def _fields(kind: str, words: list[str]) -> dict[str, Any]:
    known, plain = _KINDS[kind].__struct_fields__, [word for word in words if "=" not in word]
    fields: dict[str, Any] = {"kind": kind}
    selects = issubclass(_KINDS[kind], Selection)
    if selects:
        fields["nodes"] = _names(",".join(plain))
    elif extra := plain[len(_PLAIN_WORDS.get(kind, ())) :]:
        raise ValueError(f'"{extra[0]}" should be written as name=value')
    else:
        fields |= zip(_PLAIN_WORDS.get(kind, ()), plain, strict=False)
    for name, _, value in (word.partition("=") for word in words if "=" in word):
        scope, _, key = name.partition(".")
        if name == "nodes" and selects:
            fields[name] += _names(value)
        elif name in known:
            _set_once(fields, name, _READERS.get(name, str)(value))
        elif selects:
            _set_once(fields.setdefault("where", {}), name, value)
        elif kind == "add" and scope in ("meta", "attr") and key:
            _set_once(
                fields.setdefault("meta" if scope == "meta" else "attributes", {}), key, value
            )
        else:
            raise ValueError(f'there is no "{name}" here, only {listing(known)}')
    return fields


def _set_once(fields: dict[str, Any], name: str, value: object) -> None:
    if name in fields:
        raise Repeated(name)
    fields[name] = value


def _deadline(text: str) -> float | None:
    try:
        return None if text == "none" else seconds(text)
    except ValueError:
        raise ValueError("a deadline is a duration such as 10m or 7d, or none") from None


def _names(text: str) -> list[str]:
    return [name for name in text.split(",") if name]


_READERS: dict[str, Callable[[str], object]] = {
    "cpu": lambda text: capacity(text, SPEED),
    "memory": lambda text: capacity(text, SIZE),
    "disk": lambda text: amount(text, SIZE),
    "deadline": _deadline,
    "preempt": _names,
}
