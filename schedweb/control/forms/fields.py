"""Fields for amounts, durations and lists, written as people write them."""

import re
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from django import forms

from schedweb.formats.inventory.quantities import Scale, amount
from schedweb.hcl.durations import parse_duration

T = TypeVar("T")

_DAYS = re.compile(r"([0-9]{1,5})d(.*)")
_DAY = 86_400


class ParsedField(forms.CharField, Generic[T]):
    """Text that `parse` turns into a value, or turns down with a `ValueError`. Blank is None."""

    def __init__(self, parse: Callable[[str], T], *, example: str = "", **options: Any) -> None:
        super().__init__(**options)
        self.parse = parse
        if example:
            self.widget.attrs["placeholder"] = example

    def clean(self, value: object) -> T | None:
        text = super().clean(value)
        try:
            return self.parse(text) if text else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


def amount_field(scale: Scale, **options: Any) -> ParsedField[int]:
    help_text = f"{scale.base}, or with a unit such as {scale.larger}."
    return ParsedField(lambda text: amount(text, scale), help_text=help_text, **options)


def lines_field(parse: Callable[[str], T], **options: Any) -> ParsedField[tuple[T, ...]]:
    """One value per line. An error names its line."""

    def parse_all(text: str) -> tuple[T, ...]:
        values = []
        for number, line in enumerate(text.splitlines(), 1):
            try:
                values += [parse(line.strip())] if line.strip() else []
            except ValueError as error:
                raise ValueError(f"Line {number}: {error}") from None
        return tuple(values)

    widget = forms.Textarea({"rows": 2, "spellcheck": "false"})
    return ParsedField(parse_all, widget=widget, required=False, **options)


def seconds(text: str) -> float:
    """A duration as in a job file, which may also start with days."""
    compact = text.replace(" ", "").lower()
    days, rest = match.groups() if (match := _DAYS.fullmatch(compact)) else ("0", compact)
    nanoseconds = parse_duration(rest or "0")
    if nanoseconds is None or nanoseconds < 0:
        raise ValueError(f'"{text}" is not a duration. Write one such as 90s, 15m, 1h30m or 7d.')
    return int(days) * _DAY + nanoseconds / 1e9


def comma_separated(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise ValueError(f'"{text}" should be written as key = value.')
    return key.strip(), unquoted(value)


def unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text
