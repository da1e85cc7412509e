"""Turning a saved file into text, and offsets in that text into lines and columns."""

import re
import unicodedata
from array import array
from bisect import bisect_right

from schedweb.domain.errors import Refused
from schedweb.domain.text import decode
from schedweb.hcl.diagnostics import Span, error
from schedweb.hcl.limits import MAX_SOURCE_BYTES, exceeded

BYTE_ORDER_MARK = "\ufeff"

_PIECE = re.compile(r".{1,128}[^\x00-\x7f]{0,64}", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Source:
    """A text, and the name by which its spans will refer to it.

    `notes` name the encoding of a file that was not in Unicode.
    """

    def __init__(self, text: str, name: str = "", notes: tuple[str, ...] = ()) -> None:
        self.text = text
        self.name = name
        self.notes = notes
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


def read_source(content: str | bytes, name: str = "", encoding: str = "") -> Source:
    """A Source for text of an allowed size that can be stored as UTF-8."""
    _check_size(len(content), name)
    if isinstance(content, bytes):
        try:
            decoded = decode(content, encoding)
        except Refused as refusal:
            raise error(str(refusal), _top(name)) from None
        return Source(decoded.text, name, decoded.notes)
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


def _check_size(size: int, name: str) -> None:
    if size > MAX_SOURCE_BYTES:
        raise exceeded("The file is larger than 1 MB, which is the limit.", _top(name))


def _top(name: str) -> Span:
    return Span(0, 0, 1, 1, 1, 1, name)
