"""What one file may cost. Anything over a limit is refused before the work is done."""

from schedweb.hcl.diagnostics import Diagnostic, LimitExceeded, Span

MAX_SOURCE_BYTES = 1024 * 1024
MAX_TOKENS = 200_000
MAX_DISTINCT_TOKENS = 25_000  # of those, in expressions that differ in more than names and values
MAX_DEPTH = 64
MAX_STEPS = 500_000
MAX_TEXT = 4 * 1024 * 1024
MAX_DIGITS = 400
MAX_ERRORS = 50

CHARACTERS_PER_STEP = 32
STEPS_PER_ERROR = 10


def exceeded(message: str, span: Span | None = None) -> LimitExceeded:
    return LimitExceeded(Diagnostic(message, span))


def too_deep(span: Span | None = None) -> LimitExceeded:
    return exceeded(f"This is nested more than {MAX_DEPTH} levels deep, which is the limit.", span)


class Budget:
    """The work that evaluating one file may still do."""

    def __init__(self) -> None:
        self._steps = MAX_STEPS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise exceeded(
                f"Evaluating this file takes more than {MAX_STEPS:,} steps, which is the limit. "
                "Look for a loop or a function that builds a very large value."
            )

    def spend_text(self, length: int) -> None:
        """Pay for text of this length, before building it."""
        if length > MAX_TEXT:
            raise exceeded(f"This builds text longer than {MAX_TEXT:,} characters, the limit.")
        self.spend(length // CHARACTERS_PER_STEP)


class TextBuilder:
    """Joins pieces of text, stopping as soon as they pass a limit."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._pieces: list[str] = []
        self._length = 0

    def add(self, piece: str) -> None:
        self._length += len(piece)
        self._budget.spend_text(self._length if self._length > MAX_TEXT else len(piece))
        self._budget.spend()
        self._pieces.append(piece)

    def text(self) -> str:
        return "".join(self._pieces)
