"""What a check yields, and finding its span of the text, since a Job keeps only line numbers."""

import re
from collections.abc import Collection
from typing import NamedTuple

from schedweb.explain.words import listing
from schedweb.hcl import Diagnostic, Source, Span, did_you_mean, quote

_NAMED = 5
_SHORT_WORD = 8

_LONGEST_BLOCK = 200  # lines
_NOT_CODE = re.compile(r'("(?:\\.|[^"\\])*+")|(?:#|//).*|/\*.*?\*/')


class Offer(Diagnostic, frozen=True):
    """A warning whose suggestion is an alternative that its message explains, not a spelling."""

    @property
    def text(self) -> str:
        return self.message


class Finding(NamedTuple):
    message: str
    line: int | None  # where the attribute or block in question starts
    word: str = ""  # the text in it that is at fault
    suggestion: str | None = None
    kind: type[Diagnostic] = Diagnostic


def unknown(message: str, line: int | None, word: str, known: Collection[str]) -> Finding:
    """For a name that no node has: offer the likely one, or else say what there is."""
    suggestion = _with_letters_swapped(word, known) or did_you_mean(word, known)
    if known and not suggestion:
        message += f" The cluster has {listing([quote(name) for name in known], limit=_NAMED)}."
    return Finding(message, line, word, suggestion)


def _with_letters_swapped(word: str, known: Collection[str]) -> str | None:
    """In a word as short as "wbe", a swap leaves too little alike for `did_you_mean`."""
    places = range(min(len(word) - 1, _SHORT_WORD))
    swaps = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in places)
    return next((swapped for swapped in swaps if swapped in known), None)


class SpanLocator:
    """Finds spans in a job's text. It reads lines, not a syntax tree, so it serves HCL and JSON."""

    def __init__(self, text: str) -> None:
        self._source = Source(text)
        self._lines = text.split("\n")

    def of_line(self, line: int | None) -> Span | None:
        """The line, less its indentation and its comment."""
        if not line or line > len(self._lines):
            return None
        code = self._code(line)
        return self._span(line, len(code) - len(code.lstrip()), len(code.rstrip()))

    def of_word(self, line: int | None, word: str) -> Span | None:
        """Where a value is written out, in the attribute or block that starts on that line."""
        if not line or not word:
            return None
        as_value = re.compile(rf'(?:["{{=:]\s*)({re.escape(word)})(?=\s*(?:["}},]|$))')
        depth = 0
        for number in range(line, min(line + _LONGEST_BLOCK, len(self._lines) + 1)):
            code = self._code(number)
            if found := as_value.search(code):
                return self._span(number, *found.span(1))
            brackets = _NOT_CODE.sub("", code)
            depth += sum(map(brackets.count, "{[(")) - sum(map(brackets.count, "}])"))
            if depth <= 0:
                break
        return None

    def _code(self, line: int) -> str:
        """With its comments blanked out."""
        return _NOT_CODE.sub(lambda found: found[1] or " " * len(found[0]), self._lines[line - 1])

    def _span(self, line: int, start: int, end: int) -> Span:
        offset = sum(map(len, self._lines[: line - 1])) + line - 1
        return self._source.span(offset + min(start, end), offset + end)
