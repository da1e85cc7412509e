"""Read an inventory from an .xlsx, .xls or .ods workbook, as the table that a CSV file would be."""

import subprocess
import sys

import msgspec

from schedweb.formats.inventory import workbook_process
from schedweb.formats.inventory.machine import Inventory
from schedweb.formats.inventory.table import Row, Sheet, cleaned, read_sheets
from schedweb.formats.problems import Unreadable
from schedweb.hcl.diagnostics import quote

MAX_BYTES = 20_000_000
MAX_SECONDS = 30
_TOO_LARGE = (
    "This workbook is too large to read. Delete any cells far beyond its table, or save it as CSV."
)


class _Error(msgspec.Struct):
    error: str  # such as #N/A


class _Worksheet(msgspec.Struct):
    name: str
    rows: list[tuple[int, list[str | float | _Error]]] = []
    hidden: bool = False


def read_workbook(data: bytes) -> Inventory:
    if len(data) > MAX_BYTES:
        raise Unreadable(f"A workbook may be {MAX_BYTES // 10**6} MB at most. Split it.")
    found = _worksheets(data)
    sheets = [Sheet(one.name, [_row(*row) for row in one.rows]) for one in found if one.rows]
    notes = [f"Sheet {quote(one.name)} is hidden, and was left out." for one in found if one.hidden]
    return read_sheets(sheets, notes)


def _worksheets(data: bytes) -> list[_Worksheet]:
    command = [sys.executable, "-P", workbook_process.__file__]
    try:
        ran = subprocess.run(command, input=data, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unreadable(_TOO_LARGE) from None
    if ran.returncode == workbook_process.LOCKED:
        raise Unreadable("This workbook has a password. Save a copy without one.")
    if ran.returncode == workbook_process.UNREADABLE:
        reason = msgspec.json.decode(ran.stdout, type=str)[:200]
        raise Unreadable(
            f"This file cannot be read as an .xlsx, .xls or .ods workbook: {reason}. "
            "Save its table as CSV, or unpack it if it is an archive."
        )
    if ran.returncode:
        raise Unreadable(_TOO_LARGE)
    return msgspec.json.decode(ran.stdout, type=list[_Worksheet])


def _row(number: int, values: list[str | float | _Error]) -> Row:
    """A number is written with the 15 digits that a spreadsheet shows."""
    errors = frozenset(value.error for value in values if isinstance(value, _Error))
    cells = [value.error if isinstance(value, _Error) else value for value in values]
    texts = [cleaned(cell) if isinstance(cell, str) else f"{cell:.15g}" for cell in cells]
    numbers = (text for text, cell in zip(texts, cells, strict=True) if not isinstance(cell, str))
    return Row(number, number, texts, frozenset(numbers), errors)
