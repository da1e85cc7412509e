"""Form fields that only the admin needs."""

import json
from typing import Any

import msgspec
from django import forms

from schedweb.control.forms.fields import ParsedField
from schedweb.formats.repeats import without_repeats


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
