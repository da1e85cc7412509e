"""Fields for amounts, durations and lists, written as people write them."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import msgspec
from django import forms

from schedweb.control.encryption import decrypt, encrypt, encryption_key
from schedweb.formats.inventory.quantities import Scale, amount
from schedweb.formats.repeats import without_repeats

T = TypeVar("T")


class ParsedField(forms.CharField, Generic[T]):
    """Text that `parse` turns into a value, or refuses with a `ValueError`. Blank is None."""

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


class SecretField(forms.CharField):
    """A token or password that is kept if its form has an error. The page gets it encrypted."""

    # Typing at either end breaks the match, where base64 alone would ignore what was added.
    _ENCRYPTED = re.compile(r"<sealed ([\w=-]+)>", re.ASCII)
    _MARK = "<sealed "

    def __init__(self, *, autocomplete: str = "off", **options: Any) -> None:
        widget = forms.PasswordInput({"autocomplete": autocomplete}, render_value=True)
        super().__init__(widget=widget, **options)

    def prepare_value(self, value: str | None) -> str:
        if not value or self._ENCRYPTED.fullmatch(value):
            return value or ""
        return f"{self._MARK}{encrypt(value, encryption_key('form field'))}>"

    def to_python(self, value: object) -> str | None:
        if isinstance(value, str) and (match := self._ENCRYPTED.fullmatch(value)):
            value = decrypt(match[1], encryption_key("form field")) or self._MARK
        if isinstance(value, str) and self._MARK in value:
            raise forms.ValidationError("Clear this field and type it again in full.")
        return super().to_python(value)


def amount_field(scale: Scale, **options: Any) -> ParsedField[int]:
    help_text = f"{scale.base}, or with a unit such as {scale.larger}."
    return ParsedField(lambda text: amount(text, scale), help_text=help_text, **options)


def lines_field(
    parse: Callable[[str], T], *, key: Callable[[T], str] | None = None, **options: Any
) -> ParsedField[tuple[T, ...]]:
    """One value per line, of which no two have the same `key`. An error names its line."""

    def parse_all(text: str) -> tuple[T, ...]:
        values, first_lines = [], dict[str, int]()
        for number, line in enumerate(text.splitlines(), 1):
            if not line.strip():
                continue
            try:
                value = parse(line.strip())
            except ValueError as error:
                raise ValueError(f"Line {number}: {error}") from None
            if key and (first := first_lines.setdefault(key(value), number)) != number:
                raise ValueError(
                    f'Line {number}: "{key(value)}" is on line {first} too, and can have only one'
                    " value here."
                )
            values.append(value)
        return tuple(values)

    widget = forms.Textarea({"rows": 2, "spellcheck": "false"})
    return ParsedField(parse_all, widget=widget, required=False, **options)


def pairs_field(**options: Any) -> ParsedField[tuple[tuple[str, str], ...]]:
    """One `key = value` per line, and each key once."""
    return lines_field(key_and_value, key=lambda pair: pair[0], **options)


def comma_separated(text: str) -> tuple[str, ...]:
    """A semicolon separates too, or "a; b" would give the name "a;"."""
    return tuple(filter(None, map(str.strip, re.split("[,;]", text))))


def key_and_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise ValueError(f'"{text}" should be written as key = value.')
    return key.strip(), unquoted(value)


def unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


class JsonObject(ParsedField[Any]):
    """Names and values, in a form that keeps any text exactly. Blank is empty."""

    def __init__(self, values: type = str, **options: Any) -> None:
        def parse(text: str) -> Any:
            found = msgspec.json.decode(text, type=dict[str, values])  # type: ignore[valid-type]
            json.loads(text, object_pairs_hook=without_repeats)
            return found

        widget = forms.Textarea({"rows": 4, "spellcheck": "false"})
        super().__init__(parse, required=False, widget=widget, **options)

    def prepare_value(self, value: object) -> object:
        if isinstance(value, dict):
            return msgspec.json.format(msgspec.json.encode(value)).decode()
        return value

    def clean(self, value: object) -> Any:
        return super().clean(value) or {}


class SectionedForm(forms.Form):
    """A long form, whose fields are grouped under headings."""

    SECTIONS: ClassVar[Mapping[str, Sequence[str]]]  # the names of the fields under each heading

    @property
    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [
            (title, [self[name] for name in names if name in self.fields])
            for title, names in self.SECTIONS.items()
        ]
