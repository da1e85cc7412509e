"""Taking a colleague's changes into a draft that began from the same version."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

from schedweb.formats.text_diff import line_edits
from schedweb.web.editor.draft import Draft

V = TypeVar("V")


class _Overlap(Exception):
    """Both changed the same thing, in different ways."""


class _Edit(NamedTuple):
    """The lines that take the place of the base's, from `start` up to `end`."""

    start: int
    end: int
    lines: tuple[str, ...]


def merged(base: Draft, mine: Draft, theirs: Draft) -> Draft | None:
    """None if both changed the same line, variable or file, which only the author can settle."""
    try:
        return replace(
            mine,
            text=_merged_text(base.text, mine.text, theirs.text),
            var_file=_merged_text(base.var_file, mine.var_file, theirs.var_file),
            values=_merged_map(base.values, mine.values, theirs.values),
            files=_merged_map(base.files, mine.files, theirs.files),
            seen=mine.seen | theirs.seen,
        )
    except _Overlap:
        return None


def _merged_map(
    base: Mapping[str, V], mine: Mapping[str, V], theirs: Mapping[str, V]
) -> dict[str, V]:
    result = {}
    for name in {**mine, **theirs}:
        was, own, other = base.get(name), mine.get(name), theirs.get(name)
        if was not in (own, other) and own != other:
            raise _Overlap
        if (value := other if own == was else own) is not None:
            result[name] = value
    return result


def _merged_text(base: str, mine: str, theirs: str) -> str:
    """Where both added lines at one place, theirs come first."""
    lines = base.split("\n")
    edits = dict.fromkeys([*_edits(lines, theirs), *_edits(lines, mine)])
    result: list[str] = []
    done = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.start < done:
            raise _Overlap
        result += [*lines[done : edit.start], *edit.lines]
        done = edit.end
    return "\n".join(result + lines[done:])


def _edits(base: list[str], text: str) -> list[_Edit]:
    lines = text.split("\n")
    return [
        _Edit(old.start, old.stop, tuple(lines[new.start : new.stop]))
        for old, new in line_edits(base, lines)
    ]
