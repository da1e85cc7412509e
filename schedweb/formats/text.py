"""Reading a file, with its faults raised as Unreadable, and keeping text as text in CSV."""

from pathlib import Path

from schedweb.domain.errors import Refused
from schedweb.domain.text import Decoded, decode
from schedweb.formats.problems import Unreadable

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # full-width too


def read_bytes(file: Path, limit: int) -> bytes:
    try:
        with file.open("rb") as stream:
            data = b"" if (large := file.stat().st_size > limit) else stream.read(limit + 1)
    except OSError as error:
        raise Unreadable(f"Cannot read {file}: {(error.strerror or '').lower()}.") from None
    if large or len(data) > limit:
        raise Unreadable(f"{file} is larger than {limit // 10**6:,} MB, which is the limit.")
    return data


def read_text(data: bytes, encoding: str = "") -> Decoded:
    try:
        return decode(data, encoding)
    except Refused as refusal:
        raise Unreadable(str(refusal)) from None


def inert_cell(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
