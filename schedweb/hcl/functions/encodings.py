"""Base64, CSV, JSON and URL encoding."""

import base64
import csv
import io
from urllib.parse import quote_plus

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import to_string
from schedweb.hcl.diagnostics import InvalidValue
from schedweb.hcl.functions.library import Library, anything
from schedweb.hcl.json_text import read_json, write_json
from schedweb.hcl.types import STRING, ObjectType
from schedweb.hcl.values import ListValue, Value

library = Library()

library.define("base64encode", to_string)(lambda text: base64.b64encode(text.encode()).decode())


def read_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        raise InvalidValue("the text is not valid base64") from None


@library.define("base64decode", to_string)
def _base64decode(text: str) -> str:
    try:
        return read_base64(text).decode()
    except UnicodeDecodeError:
        raise InvalidValue("the decoded bytes are not UTF-8 text") from None


@library.define("urlencode", to_string, uses_context=True)
def _urlencode(context: Context, text: str) -> str:
    context.budget.spend(len(text.encode()) // 16)
    return quote_plus(text)


@library.define("jsonencode", anything, uses_context=True)
def _jsonencode(context: Context, value: Value) -> str:
    return write_json(value, context.budget)


@library.define("jsondecode", to_string, uses_context=True, steps=10)
def _jsondecode(context: Context, text: str) -> Value:
    return read_json(text, context.budget)


@library.define("csvdecode", to_string, uses_context=True, steps=10)
def _csvdecode(context: Context, text: str) -> Value:
    context.budget.spend(text.count(",") + text.count("\n"))
    lines = io.StringIO(text.replace("\r\n", "\n"), newline="\n")
    try:
        rows = [row for row in csv.reader(lines, strict=True) if row]
    except csv.Error:
        raise InvalidValue("the text is not valid CSV") from None
    if not rows:
        raise InvalidValue("the CSV needs a header line")
    header, *records = rows
    if len(set(header)) < len(header):
        raise InvalidValue("the CSV's header names a column twice")
    for number, record in enumerate(records, 1):
        if len(record) != len(header):
            raise InvalidValue(f"row {number} has {len(record)} fields, not {len(header)}")
    kind = ObjectType(dict.fromkeys(header, STRING))
    return ListValue([dict(zip(header, record, strict=True)) for record in records], kind)
