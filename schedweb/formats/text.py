"""Reading a file, with its faults raised as Unreadable."""

from pathlib import Path

from schedweb.domain.errors import Refused
from schedweb.domain.text import Decoded, decode
from schedweb.formats.problems import Unreadable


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
