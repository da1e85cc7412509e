"""A file's bytes as text. Every reader of users' files comes through here."""

import codecs
from typing import NamedTuple

import chardet

from schedweb.domain.errors import Refused

# What forms offer. Commands and the API take any name that Python knows.
ENCODINGS = {
    "UTF-8": "Unicode",
    "UTF-16": "Unicode",
    "Windows-1252": "Western European",
    "ISO-8859-15": "Western European",
    "MacRoman": "Western European",
    "CP850": "Western European",
    "Windows-1250": "Central European",
    "ISO-8859-2": "Central European",
    "Windows-1257": "Baltic",
    "Windows-1251": "Cyrillic",
    "KOI8-R": "Cyrillic",
    "CP866": "Cyrillic",
    "Windows-1253": "Greek",
    "Windows-1254": "Turkish",
    "Windows-1255": "Hebrew",
    "Windows-1256": "Arabic",
    "Windows-1258": "Vietnamese",
    "CP874": "Thai",
    "CP932": "Japanese, Shift JIS",
    "EUC-JP": "Japanese",
    "GB18030": "Simplified Chinese",
    "Big5": "Traditional Chinese",
    "CP949": "Korean",
}
ENCODING_CHOICES = [("", "Detect"), *((name, f"{name} ({of})") for name, of in ENCODINGS.items())]
# These escape other text within ASCII, so they would turn "~{" or "+AGE-" in a script into Chinese.
_ESCAPES = ("hz", "utf-7")
# Hardly any file is in these, yet they win on a letter or two: a Windows "café" would be "cafΘ".
_RARE = (
    *("cp437", "cp860", "cp861", "cp863", "cp865", "hp-roman8"),
    *("iso8859-3", "iso8859-4", "iso8859-10", "iso8859-14"),
)
_NOT_FOR_FILES = (
    *_ESCAPES,
    "idna",
    "punycode",
    "raw-unicode-escape",
    "unicode-escape",
    "undefined",
)


class Decoded(NamedTuple):
    text: str
    encoding: str

    @property
    def notes(self) -> tuple[str, ...]:
        """Names an encoding other than Unicode, since a few words can mislead its detection."""
        if codecs.lookup(self.encoding).name.startswith(("ascii", "utf-")):
            return ()
        return (f"Read as {self.encoding}. If some letters look wrong, set the encoding.",)


def decode(data: bytes, encoding: str = "") -> Decoded:
    """The text, less any byte-order mark. The encoding is detected unless it is given."""
    name = checked_encoding(encoding) or chardet.detect(
        data, max_bytes=len(data) or 1, exclude_encodings=_ESCAPES + _RARE, prefer_superset=False
    ).get("encoding")
    if not name:
        raise Refused("This is not a text file. If it is one, set its encoding.")
    try:
        text = data.decode(name)
    except UnicodeDecodeError as error:
        raise Refused(
            f"This file is not {name} text, or is cut off or damaged: "
            f"byte {error.start + 1:,} cannot be read."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Refused(f"This is not a text file: line {line:,} holds a NUL byte.")
    return Decoded(text.lstrip("\ufeff"), name)


def checked_encoding(name: str) -> str:
    """The name as it was given, if it is blank or that of an encoding. Raises Refused."""
    try:
        if not name or (codecs.lookup(name).name not in _NOT_FOR_FILES and "a".encode(name)):
            return name
    except (LookupError, ValueError):
        pass
    raise Refused(f"{name[:40]!r} is not an encoding. Give one such as UTF-8 or Windows-1251.")
