"""Printing for people, at a terminal or into a log."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

PIPED_WIDTH = 2000  # so that a sentence in a log stays on one line

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_blocks(blocks: Iterable[RenderableType]) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    for block in blocks:
        with console.capture() as captured:
            console.print(block)
        lines = [line.rstrip() for line in captured.get().splitlines()]
        console.file.write("\n".join(lines) + "\n\n")


def plain(text: str, style: str = "") -> Text:
    """Names come from users, so they must be neither markup nor escape codes."""
    return Text(_CONTROL.sub(" ", text), style)


def indented(table: Table) -> Padding:
    return Padding.indent(table, 2)


def listed(heading: str, lines: Sequence[str]) -> RenderableType:
    table = Table.grid(Column(overflow="fold"))
    table.add_row(plain(heading))
    for line in lines:
        table.add_row(Padding.indent(plain(line), 2))
    return table
