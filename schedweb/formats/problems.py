"""What is wrong with a file or document, and where."""

from collections.abc import Iterable

import msgspec

from schedweb.domain.errors import Refused

MAX_PROBLEMS = 100


class Problem(msgspec.Struct, frozen=True):
    """`place` is in the format's own terms, such as "row 4, column memory"."""

    message: str
    line: int | None = None
    column: int | None = None
    place: str = ""

    @property
    def text(self) -> str:
        position = (("line", self.line), ("column", self.column))
        place = self.place or ", ".join(f"{word} {at}" for word, at in position if at)
        return f"{place}: {self.message}" if place else self.message


class Unreadable(Refused):
    """Input that was refused as a whole, with everything that is wrong in it."""

    def __init__(self, problems: str | Iterable[Problem]) -> None:
        found = [Problem(problems)] if isinstance(problems, str) else list(dict.fromkeys(problems))
        if (more := len(found) - MAX_PROBLEMS) > 0:
            found[MAX_PROBLEMS:] = [Problem(f"And {more:,} more.")]
        self.problems = tuple(found)
        super().__init__("\n".join(problem.text for problem in found))

    def within(self, name: str) -> "Unreadable":
        """The same problems, each led by the name of the file or route that had them."""
        return Unreadable(Problem(problem.text, place=name) for problem in self.problems)
