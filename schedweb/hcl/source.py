"""Turning a saved file into text, and offsets in that text into lines and columns."""

import codecs
import re
import unicodedata
from array import array
from bisect import bisect_right

from schedweb.hcl.diagnostics import Span, error
from schedweb.hcl.limits import MAX_SOURCE_BYTES, exceeded

BYTE_ORDER_MARK = "\ufeff"

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKED_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What a byte that is not UTF-8 most likely means, keyed by the surrogate that it decodes to.
_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}
_PIECE = re.compile(r".{1,128}[^\x00-\x7f]{0,64}", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Source:
    """A text, and the name by which its spans will refer to it."""

    def __init__(self, text: str, name: str = "") -> None:
        self.text = text
        self.name = name
        self._line_starts = array("l", [1 if text.startswith(BYTE_ORDER_MARK) else 0])
        self._line_starts.extend(match.end() for match in re.finditer("\n", text))

    def span(self, start: int, end: int) -> Span:
        starts = self._line_starts
        line = bisect_right(starts, start, 1)
        end_line = bisect_right(starts, end, line)
        column, end_column = start - starts[line - 1] + 1, end - starts[end_line - 1] + 1
        return Span(start, end, line, column, end_line, end_column, self.name)

    def line_text(self, line: int) -> str:
        start = self._line_starts[line - 1]
        end = self.text.find("\n", start)
        return self.text[start:] if end < 0 else self.text[start:end]


def decode(data: bytes, name: str = "") -> str:
    """The text of a file saved as UTF-8, UTF-16, UTF-32 or Windows-1252, less a byte-order mark."""
    _check_size(len(data), name)
    encoding = _encoding(data)
    if encoding == "utf-8-sig":
        text = data.decode(encoding, "surrogateescape").translate(_WINDOWS_1252)
    else:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            message = f"The file starts as {encoding[:6].upper()} text, but is cut off or damaged."
            raise error(message, _top(name)) from None
    if "\0" in text:
        raise error("This is not a text file: it holds NUL bytes.", _top(name))
    return text


def read_source(content: str | bytes, name: str = "") -> Source:
    """A Source for text of an allowed size that can be stored as UTF-8."""
    if isinstance(content, bytes):
        return Source(decode(content, name), name)
    _check_size(len(content), name)
    _check_size(len(content.encode(errors="replace")), name)
    source = Source(content, name)
    if broken := _SURROGATE.search(content):
        raise error("This is not a valid Unicode character.", source.span(*broken.span()))
    return source


def compose(text: str) -> str:
    """In Unicode's composed form, as HCL holds all text.

    It goes piece by piece, because a long run of accents would take quadratic time.
    """
    if text.isascii():
        return text
    return "".join([unicodedata.normalize("NFC", piece) for piece in _PIECE.findall(text)])


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKED_ENCODINGS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows by the zero half of each of its first characters.
    match [byte == 0 for byte in data[:4]]:
        case [False, True, False, True]:
            return "utf-16-le"
        case [True, False, True, False]:
            return "utf-16-be"
    return "utf-8-sig"


def _check_size(size: int, name: str) -> None:
    if size > MAX_SOURCE_BYTES:
        raise exceeded("The file is larger than 1 MB, which is the limit.", _top(name))


def _top(name: str) -> Span:
    return Span(0, 0, 1, 1, 1, 1, name)
