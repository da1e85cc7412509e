"""Print the sheets of the workbook on standard input as JSON. `workbook.py` runs this as a script.

calamine lays out every cell up to the farthest one, and aborts its process if that takes more
memory than there is. So it gets a process of its own, which imports nothing of schedweb.

calamine also reads a formula's error as an empty cell. So in .xlsx and .ods such cells are first
rewritten as text, and in .xls they are found with xlrd.
"""

import io
import json
import re
import resource
import sys
import zipfile
from collections.abc import Iterator

import xlrd
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

MEMORY_BYTES = 2**30
OUTPUT_CHARACTERS = 100_000_000
LOCKED, UNREADABLE = 3, 4  # exit codes; any other failure is for lack of memory
ERROR_MARK = "\ue000"  # a private-use character, put before the text of a cell that holds an error

_XLSX_ERROR = re.compile(
    rb"""(<(?:\w+:)?c\s[^<>]*?\bt=["'])e(["'][^<>]*>\s*"""
    rb"(?:<(?:\w+:)?f\b[^<>]*>(?:[^<]*</(?:\w+:)?f>)?\s*)?<(?:\w+:)?v>)"
)
_ODS_ERROR = re.compile(
    rb'(<table:table-cell\s[^<]*?)calcext:value-type="error"([^<]*?>)'
    rb'(?=(?:\s*<text:p>([^<"]*))?)'
)
_ODS_VALUE = re.compile(rb'\soffice:(?:value-type|(?:\w+-)?value)="[^"]*"')

_Errors = dict[tuple[int, int], str]  # by row and column


def _with_errors_as_text(data: bytes) -> bytes:
    """An .xlsx or .ods file, unchanged if no cell holds an error."""
    mark = ERROR_MARK.encode()

    def ods_cell(found: re.Match[bytes]) -> bytes:
        start, end = (_ODS_VALUE.sub(b"", part) for part in found.group(1, 2))
        text = mark + (found[3] or b"#ERROR!")
        return b'%s office:value-type="string" office:string-value="%s"%s' % (start, text, end)

    source, rewritten = zipfile.ZipFile(io.BytesIO(data)), {}
    for name in source.namelist():
        if name.endswith("workbook.bin"):
            raise ValueError("it is an .xlsb file")  # whose errors could not be found
        if name == "content.xml":
            part, errors = _ODS_ERROR.subn(ods_cell, source.read(name))
        elif "worksheets/" in name:
            part, errors = _XLSX_ERROR.subn(rb"\1str\2" + mark, source.read(name))
        else:
            continue
        if errors:
            rewritten[name] = part
    if not rewritten:
        return data
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(name, rewritten.get(name) or source.read(name))
    return stream.getvalue()


def _xls_errors(data: bytes) -> dict[str, _Errors]:
    """By the name of the sheet."""
    book = xlrd.open_workbook(
        file_contents=data, logfile=sys.stderr, ragged_rows=True, ignore_workbook_corruption=True
    )
    return {
        sheet.name: {
            (down, across): ERROR_MARK + xlrd.error_text_from_code.get(cell.value, "#ERROR!")
            for down, row in enumerate(sheet.get_rows())
            for across, cell in enumerate(row)
            if cell.ctype == xlrd.XL_CELL_ERROR
        }
        for sheet in book.sheets()
    }


def _rows(sheet: CalamineSheet, errors: _Errors) -> Iterator[tuple[int, list[str | float]]]:
    """Those that hold anything, by their number."""
    grid = sheet.to_python(skip_empty_area=False)
    for (down, across), text in errors.items():
        grid[down][across] = text
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1]:  # a cell that spans rows applies to each of them
            if left < len(row):
                row[left] = grid[top][left]
    for number, cells in enumerate(grid, 1):
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            yield number, [_plain(cell) for cell in cells]


def _plain(cell: object) -> str | float:
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell if isinstance(cell, int | float) else str(cell)


def _sheets(data: bytes) -> Iterator[dict[str, object]]:
    is_zip = data.startswith(b"PK")
    data = _with_errors_as_text(data) if is_zip else data
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    errors = {} if is_zip else _xls_errors(data)
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        if about.visible == SheetVisibleEnum.Visible:
            rows = _rows(book.get_sheet_by_name(about.name), errors.get(about.name, {}))
            yield {"name": about.name, "rows": list(rows)}
        else:
            yield {"name": about.name, "hidden": True}


def main() -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        text = json.dumps(list(_sheets(sys.stdin.buffer.read())), allow_nan=False)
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
