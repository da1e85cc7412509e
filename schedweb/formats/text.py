"""Bytes as text, in whichever encoding an editor, a spreadsheet or a shell saved them."""

import codecs
from pathlib import Path

from schedweb.formats.problems import Problem, Unreadable

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY_FORMATS = {
    b"PK\x03\x04": "a spreadsheet or a zip archive. Save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"%PDF-": "a PDF. Save its table as CSV",
}


def read_bytes(file: Path, limit: int) -> bytes:
    try:
        with file.open("rb") as stream:
            data = b"" if (large := file.stat().st_size > limit) else stream.read(limit + 1)
    except OSError as error:
        raise Unreadable(f"Cannot read {file}: {(error.strerror or '').lower()}.") from None
    if large or len(data) > limit:
        raise Unreadable(f"{file} is larger than {limit // 10**6:,} MB, which is the limit.")
    return data


def decode(data: bytes) -> str:
    for signature, what in _BINARY_FORMATS.items():
        if data.startswith(signature):
            raise Unreadable(f"This file is {what}.")
    encoding = _wide_encoding(data)
    try:
        text = data.decode(encoding) if encoding else _narrow(data)
    except UnicodeDecodeError as error:
        raise Unreadable(f"This file is not text: byte {error.start:,} cannot be read.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Unreadable([Problem("There is a NUL byte here, so this is not plain text.", line)])
    return text.lstrip("\ufeff").removesuffix("\x1a")  # DOS ends a file with Ctrl-Z


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:400:2], data[1:400:2]  # with no mark, every other byte of ASCII is zero
    if odd.count(0) > len(odd) / 2:
        return "utf-16-le"
    return "utf-16-be" if even.count(0) > len(even) / 2 else None


def _narrow(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252")
