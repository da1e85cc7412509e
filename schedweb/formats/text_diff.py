"""The difference between two texts, line by line."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

CONTEXT = 3  # unchanged lines on each side of a change


class Edit(NamedTuple):
    """Lines of the old text that give way to lines of the new. Either range may be empty."""

    old: range
    new: range


def line_edits(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    edits: list[Edit] = []
    # With a hint, the time grows with the size of the change and not with the square of the text.
    for step in Levenshtein.opcodes(old, new, score_hint=64):
        if step.tag == "equal":
            continue
        start, new_start = step.src_start, step.dest_start
        if edits and edits[-1].old.stop == start:  # so that removals come before additions
            start, new_start = (lines.start for lines in edits.pop())
        edits.append(Edit(range(start, step.src_end), range(new_start, step.dest_end)))
    return edits


def unified_lines(old_text: str, new_text: str) -> Iterator[str]:
    """The hunks of a unified diff, without the two lines that name the files."""
    old, new = old_text.splitlines(), new_text.splitlines()
    for hunk in _hunks(line_edits(old, new)):
        first, last = hunk[0], hunk[-1]
        lead, tail = min(CONTEXT, first.old.start), min(CONTEXT, len(old) - last.old.stop)
        was = _span(first.old.start - lead, last.old.stop + tail)
        yield f"@@ -{was} +{_span(first.new.start - lead, last.new.stop + tail)} @@"
        done = first.old.start - lead
        for edit in hunk:
            yield from (f" {line}" for line in old[done : edit.old.start])
            yield from (f"-{old[at]}" for at in edit.old)
            yield from (f"+{new[at]}" for at in edit.new)
            done = edit.old.stop
        yield from (f" {line}" for line in old[done : done + tail])


def _hunks(edits: list[Edit]) -> list[list[Edit]]:
    hunks: list[list[Edit]] = []
    for edit in edits:
        if hunks and edit.old.start - hunks[-1][-1].old.stop <= 2 * CONTEXT:
            hunks[-1].append(edit)
        else:
            hunks.append([edit])
    return hunks


def _span(start: int, stop: int) -> str:
    length = stop - start
    return str(stop) if length == 1 else f"{start + bool(length)},{length}"
