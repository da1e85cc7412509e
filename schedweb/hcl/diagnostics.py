"""Problems found in a file, and the places they point at."""

import difflib
from collections.abc import Iterable
from heapq import nsmallest
from itertools import pairwise
from typing import Literal

import msgspec

_LONGEST_NAME = 80
_MOST_CANDIDATES = 500


class Span(msgspec.Struct, frozen=True, gc=False):
    """A stretch of source: `text[start:end]`, which begins at the 1-based line and column.

    Offsets and columns count characters. `file` is empty unless the source was given a name.
    """

    start: int
    end: int
    line: int
    column: int
    end_line: int
    end_column: int
    file: str = ""

    def through(self, last: "Span") -> "Span":
        """From the start of this span to the end of `last`."""
        return Span(
            self.start, last.end, self.line, self.column, last.end_line, last.end_column, self.file
        )


class Diagnostic(msgspec.Struct, frozen=True, gc=False):
    """One problem. `suggestion` is the name that was probably meant; `message` does not hold it."""

    message: str
    span: Span | None = None
    severity: Literal["error", "warning"] = "error"
    suggestion: str | None = None

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def column(self) -> int | None:
        return self.span.column if self.span else None

    @property
    def text(self) -> str:
        """The message with its suggestion, as shown to a person."""
        if self.suggestion is None:
            return self.message
        return f'{self.message} Did you mean "{self.suggestion}"?'


class HclError(Exception):
    """Text that cannot be parsed or evaluated."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(diagnostic.text for diagnostic in self.diagnostics)


class LimitExceeded(HclError):
    """A size, depth or work limit was passed. Nothing more should be evaluated."""


class MissingFile(HclError):
    """The value depends on a file that was not uploaded, so it is unknown rather than wrong."""

    def __init__(self, path: str, span: Span | None = None) -> None:
        super().__init__(Diagnostic(f"The file {quote(path)} was not uploaded with the job.", span))
        self.path = path


class InvalidValue(ValueError):
    """A value that does not suit its use. Whoever knows the place turns it into a diagnostic."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.suggestion: str | None = None

    def at(self, span: Span | None, lead: str = "") -> HclError:
        """As an error at `span`; `lead` opens the sentence, as in "Bad count: "."""
        message = f"{lead}{self}"
        return error(f"{message[:1].upper()}{message[1:]}.", span, self.suggestion)


def error(message: str, span: Span | None, suggestion: str | None = None) -> HclError:
    return HclError(Diagnostic(message, span, suggestion=suggestion))


def quote(text: str) -> str:
    """A user's text in quotes, cut short enough to stand in a message."""
    shown = text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "..."
    return '"' + "".join(c if c.isprintable() else repr(c)[1:-1] for c in shown) + '"'


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a misspelling of, if any is close."""
    if len(name) > _LONGEST_NAME:
        return None
    candidates = zip(range(_MOST_CANDIDATES), known, strict=False)
    by_lower = {
        other.lower(): other
        for _, other in candidates
        if other != name and len(other) <= _LONGEST_NAME
    }
    # Comparing closely is slow, so it is kept for the few that share most pairs of letters.
    pairs = set(pairwise(name.lower()))
    likely = nsmallest(8, by_lower, key=lambda other: len(pairs ^ set(pairwise(other))))
    close = difflib.get_close_matches(name.lower(), likely, n=1, cutoff=0.7)
    return by_lower[close[0]] if close else None
