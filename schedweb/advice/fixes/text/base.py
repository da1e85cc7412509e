"""What an edit may ask of a job's text, whichever its format."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.domain.job import Source

Scalar = str | int | bool
# The way from the job to a block: each block's name in a job file, and its label or position.
BlockPath = tuple[tuple[str, str | int], ...]


class Uneditable(Exception):
    """The text has no place for the edit, as for a task that Consul Connect adds."""


class Rewrite(NamedTuple):
    source: Source
    line: int | None  # of what was changed, in the text as it was
    origin: str = ""  # if the value was not written in place: "from var.memory"


class JobText(ABC):
    """A job's text, and the edits to it. Each gives a new source and leaves this one as it is."""

    def __init__(self, source: Source) -> None:
        self.source, self.text = source, source.text

    @abstractmethod
    def set(self, path: BlockPath, name: str, value: Scalar, shorthand: str = "") -> Rewrite:
        """Set an attribute, or its `shorthand` if that is there. What is absent is written in."""

    @abstractmethod
    def set_list(self, name: str, old: tuple[str, ...], new: tuple[str, ...]) -> Rewrite:
        """Set one of the job's lists to one that differs in an item, or has more at its end."""

    @abstractmethod
    def remove(self, path: BlockPath) -> Rewrite: ...

    @abstractmethod
    def make_dynamic(self, network: BlockPath, label: str, *, mapped: bool) -> Rewrite:
        """Give up a static port. If `mapped`, its number becomes the port's `to`."""

    @cached_property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def line_start(self, at: int) -> int:
        return self.text.rfind("\n", 0, at) + 1

    def line_end(self, at: int) -> int:
        """Just past the end of the line that `at` is on."""
        return self.text.find("\n", at) + 1 or len(self.text)

    def indent_at(self, at: int) -> str:
        line = self.text[self.line_start(at) : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def starts_line(self, at: int) -> bool:
        return not self.text[self.line_start(at) : at].strip()

    def line_of(self, at: int) -> int:
        return self.text.count("\n", 0, at) + 1

    def spliced(self, start: int, end: int, new: str, origin: str = "") -> Rewrite:
        text = self.text[:start] + new + self.text[end:]
        return Rewrite(replace(self.source, text=text), self.line_of(start), origin)

    def list_patch(
        self,
        items: list[tuple[int, int]],
        old: tuple[str, ...],
        new: tuple[str, ...],
        written: Callable[[str], str],
    ) -> tuple[int, int, str]:
        """The splice that `set_list` needs, given where each of the old items is."""
        for (start, end), was, becomes in zip(items, old, new, strict=False):
            if was != becomes:
                return start, end, written(becomes)
        start, end = items[-1]
        if not self.starts_line(start):
            return end, end, "".join(f", {written(item)}" for item in new[len(old) :])
        # Going in ahead of the last item leaves a comment on its line where it belongs.
        comma = f",{self.newline}{self.indent_at(start)}"
        return start, start, "".join(written(item) + comma for item in new[len(old) :])
