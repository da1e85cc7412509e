"""Finding the characters to underline, since a Job keeps only line numbers."""

import re

from schedweb.hcl import Source, Span

_LONGEST_BLOCK = 200  # lines
_NOT_CODE = re.compile(r'("(?:\\.|[^"\\])*+")|(?:#|//).*|/\*.*?\*/')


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
