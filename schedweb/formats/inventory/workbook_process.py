"""Print the sheets of the workbook on standard input as JSON. `workbook.py` runs this as a script.

calamine lays out every cell up to the farthest one, and aborts its process if that takes more
memory than there is. So it gets a process of its own, which imports nothing of schedweb.
"""

import io
import json
import resource
import sys
from collections.abc import Iterator
from typing import cast

from python_calamine import (
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

MEMORY_BYTES = 2**30
OUTPUT_CHARACTERS = 100_000_000
LOCKED, UNREADABLE = 3, 4  # exit codes; any other failure is for lack of memory

_Cell = str | float | dict[str, str]


def _rows(book: CalamineWorkbook, name: str) -> Iterator[tuple[int, list[_Cell]]]:
    """Those of a sheet that hold anything, by their number."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in an .ods
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    grid = cast(list[list[object]], values)
    for (top, left), (bottom, _) in merged:
        for row in grid[top + 1 : bottom + 1]:  # a cell that spans rows applies to each of them
            if left < len(row):
                row[left] = grid[top][left]
    for number, cells in enumerate(grid, 1):
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            yield number, [_plain(cell) for cell in cells]


def _plain(cell: object) -> _Cell:
    if isinstance(cell, CellError):
        return {"error": cell.value}
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell if isinstance(cell, int | float) else str(cell)


def main() -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        sheets = [
            {
                "name": about.name,
                "rows": list(_rows(book, about.name)),
            }
            if about.visible == SheetVisibleEnum.Visible
            else {"name": about.name, "hidden": True}
            for about in book.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet
        ]
        text = json.dumps(sheets, allow_nan=False)
    except PasswordError:
        return LOCKED
    except MemoryError:
        raise
    except Exception as error:  # calamine has an error for each layer of each format
        print(json.dumps(str(error)))
        return UNREADABLE
    if len(text) > OUTPUT_CHARACTERS:
        raise MemoryError
    sys.stdout.write(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
