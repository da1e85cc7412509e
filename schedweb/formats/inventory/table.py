"""Read an inventory from a table, as spreadsheets and people save it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, get_args

from msgspec.structs import replace

from schedweb.domain.node import MAX_CORES, Node, NodeStatus
from schedweb.explain.words import count
from schedweb.formats.inventory.columns import FIELDS, REQUIRED, SCALES, Column, headings, is_export
from schedweb.formats.inventory.machine import Inventory, Machine, near_twins
from schedweb.formats.inventory.quantities import Marks, amount, capacity, check_point, core_count
from schedweb.formats.inventory.stated import Stated
from schedweb.formats.node_checks import MAX_NODES, checked
from schedweb.formats.problems import Problem, Unreadable
from schedweb.hcl.diagnostics import did_you_mean, quote
from schedweb.hcl.source import compose

MAX_COLUMNS = 500
_ROWS_ABOVE_HEADER = 50
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum):?", re.IGNORECASE)
_FORMULA_TEXT = re.compile(r'="(.*)"')  # how a spreadsheet is made to keep leading zeros
_GUARDED = re.compile(r"'(?=\s*[-=+@\uff1d\uff0b\uff0d\uff20])")  # as exports mark text
_FORMULA_ERROR = re.compile(r"#(N/A|DIV/0!|NAME\?|(NULL|NUM|REF|VALUE|SPILL|CALC)!)|Err:\d{3}")
_BLANKS = ("-", "n/a", "\N{EN DASH}", "\N{EM DASH}")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_USAGE = re.compile(r"(cpu|memory|disk|devices) |allocations$", re.IGNORECASE)
_EXPORT = (
    "This is an export of the Nodes page. Its totals leave out what a node reserves for itself, "
    "and it does not describe devices, meta or attributes."
)
_NO_HEADER = (
    "This is no kind of inventory. A table needs a header row with the columns name, cpu and "
    'memory; an HCL file has blocks like node "web" { ... }; and JSON holds Nomad\'s nodes.'
)


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    line: int
    cells: list[str]
    numbers: frozenset[str] = frozenset()  # the cells that a workbook holds as numbers
    errors: frozenset[str] = frozenset()  # and as a formula's error, in whatever language

    def is_error(self, cell: str) -> bool:
        return cell in self.errors or bool(_FORMULA_ERROR.fullmatch(cell))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", "```")) and not self.is_error(self.cells[0])

    @property
    def is_blank(self) -> bool:
        """Whether it is empty, or only a horizontal rule."""
        return not "".join(self.cells).strip("-=: ")


class Sheet(NamedTuple):
    name: str
    rows: list[Row]


def read_table(text: str) -> Inventory:
    delimiter, header = _find_header(text)
    table = _Table(header, delimiter)
    table.read_all(_rows(text, delimiter))
    return _inventory([table])


def read_sheets(sheets: Sequence[Sheet], notes: Sequence[str]) -> Inventory:
    """Every sheet with the required columns is read, since a fleet may have one for each site."""
    headers = [max(sheet.rows[:_ROWS_ABOVE_HEADER], key=_required_in) for sheet in sheets]
    most = max(map(_required_in, headers), default=0)
    if not most:
        raise Unreadable(_NO_HEADER)
    tables, remarks, rows_by_key = [], list(notes), dict[str, str]()
    for sheet, header in zip(sheets, headers, strict=True):
        name = quote(sheet.name)
        if _required_in(header) < most:
            remarks.append(f"Sheet {name} lacks a name, cpu or memory column, and was left out.")
            continue
        table = _Table(header, "", name if len(sheets) > 1 else "", rows_by_key)
        table.read_all(sheet.rows)
        tables.append(table)
        if len(sheets) > 1:
            remarks.append(f"Sheet {name} gave {count(len(table.nodes), 'node')}.")
    return _inventory(tables, remarks)


def _inventory(tables: Sequence["_Table"], remarks: Sequence[str] = ()) -> Inventory:
    if problems := [problem for table in tables for problem in table.problems]:
        raise Unreadable(problems)
    nodes = tuple(node for table in tables for node in table.nodes)
    notes = dict.fromkeys(note for table in tables for note in table.notes)
    stated = {id: each for table in tables for id, each in table.stated.items()}
    return Inventory("csv", nodes, (*remarks, *notes, *near_twins(nodes)), stated)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for number, cells in enumerate(reader, 1):
            yield Row(number, line, [cleaned(cell) for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        raise Unreadable(
            [Problem("A cell here is too long. Is a quote left open?", line)]
        ) from None


def cleaned(cell: str) -> str:
    cell = compose(cell.strip().strip(_INVISIBLE).strip())  # as a job's text is, to match it
    return formula[1] if (formula := _FORMULA_TEXT.fullmatch(cell)) else cell


def _required_in(row: Row) -> int:
    return len(set(REQUIRED) & {one.field for one in headings(row.cells[:MAX_COLUMNS])})


def _find_header(text: str) -> tuple[str, Row]:
    """The delimiter and row that give the most required columns. Above it may be a title."""
    candidates = [
        (_required_in(row), mark, row)
        for mark in ",;\t|"
        for row in islice(_rows(text[:100_000], mark), _ROWS_ABOVE_HEADER)
    ]
    found, delimiter, header = max(candidates, key=lambda candidate: candidate[0])
    if not found:
        raise Unreadable(_NO_HEADER)
    return delimiter, header


class _Table:
    """Reads rows under one header, and gathers what is wrong with them.

    A workbook's has no delimiter. Its sheets share `rows_by_key`, so that no node is given twice.
    """

    def __init__(
        self,
        header: Row,
        delimiter: str,
        sheet: str = "",
        rows_by_key: dict[str, str] | None = None,
    ) -> None:
        self.header, self.delimiter, self.sheet = header, delimiter, sheet
        self.is_export = is_export(header.cells)
        self.columns = self._checked_columns()
        self.notes = list(_column_notes(self.columns, self.is_export))
        self.problems: list[Problem] = []
        self.nodes: list[Node] = []
        self.stated: dict[str, Stated] = {}
        self._rows_by_key = {} if rows_by_key is None else rows_by_key
        self._has_data = False
        self._empty_rows: dict[Column, list[int]] = defaultdict(list)

    def read_all(self, rows: Iterable[Row]) -> None:
        below = (row for row in rows if row.number > self.header.number and not row.is_blank)
        for earlier, row in enumerate(below, len(self._rows_by_key)):
            if earlier >= MAX_NODES:
                raise Unreadable(f"This file has more than {MAX_NODES:,} rows, which is the limit.")
            self._read(row)
        if not self.delimiter:
            self.notes += (self._empty_note(*each) for each in self._empty_rows.items())

    def _empty_note(self, column: Column, rows: list[int]) -> str:
        sheet = f" of sheet {self.sheet}" if self.sheet else ""
        where = f"row {rows[0]}" if len(rows) == 1 else f"{len(rows):,} rows, from row {rows[0]}"
        return (
            f"Column {quote(column.heading)}{sheet} is empty in {where}. "
            "A known node keeps its value there, and a new one takes the default."
        )

    def _read(self, row: Row) -> None:
        texts = [_unguarded(cell) for cell in row.cells] if self.is_export else row.cells
        cells = dict.fromkeys(self.columns, "") | dict(zip(self.columns, texts, strict=False))
        facts = {column.field: cell for column, cell in cells.items()}
        name, where = facts["name"], self._where(row)
        key = facts.get("id") or name
        if row.cells == self.header.cells or row.is_comment:
            self.notes.append(f"{where} is a comment or a header, and was left out.")
        elif not self._has_data and (units := _units(cells)):
            self.columns = [one._replace(unit=units.get(one, one.unit)) for one in self.columns]
        elif _TOTAL.fullmatch(name or next(cell for cell in row.cells if cell)):
            self.notes.append(f"{where} is a total, and was left out.")
        elif self.delimiter and any(row.cells[len(self.columns) :]):
            hint = ' Put a value with a comma in quotes: "16,384".' * (self.delimiter == ",")
            self.problems.append(self._problem(row, f"It has more cells than the header.{hint}"))
        elif key and (first := self._rows_by_key.setdefault(key, where)) != where:
            column = "name" if key == name else "id"
            self.problems.append(self._problem(row, f"{first} is {quote(key)} too.", column))
        else:
            if any(row.cells[len(self.columns) :]):
                self.notes.append("Cells to the right of the last heading were left out.")
            if any(row.cells[: len(self.columns)]):
                self._has_data = True
                self._add(row, cells, facts)

    def _where(self, row: Row) -> str:
        return f"Row {row.number}" + (f" of sheet {self.sheet}" if self.sheet else "")

    def _problem(self, row: Row, message: str, column: str = "") -> Problem:
        places = {"sheet": self.sheet, "row": row.number, "column": column}
        place = ", ".join(f"{word} {at}" for word, at in places.items() if at)
        return Problem(message, line=row.line, place=place)

    def _add(self, row: Row, cells: dict[Column, str], facts: dict[str, str]) -> None:
        machine, known_problems = Machine("", 0, 0), len(self.problems)
        for column, cell in cells.items():
            try:
                self._fill(machine, column, cell, row)
            except ValueError as error:
                self.problems.append(self._problem(row, str(error), column.name))
        if len(self.problems) > known_problems:
            return
        node, stated = machine.node(), machine.stated()
        if self.is_export:
            node, stated.is_net = _as_exported(node, facts), True
            stated.add_given((), id=facts.get("id") or None)
        try:
            self.nodes.append(checked(node))
            self.stated[node.id] = stated
        except ValueError as error:
            self.problems.append(self._problem(row, str(error)))

    def _fill(self, machine: Machine, column: Column, cell: str, row: Row) -> None:
        """An empty cell states nothing. `null` also removes a class, meta key or attribute."""
        is_null = cell.lower() == "null" and column.field != "name"
        if not cell or (column.field in ("disk", "cores", "drivers") and cell.lower() in _BLANKS):
            self._leave_unstated(column, cell, row)
            return
        if column.field and row.is_error(cell):
            raise ValueError(f"It holds the error {cell}. Correct its formula, or empty it.")
        if self._swallowed_a_row(cell):
            raise ValueError("This cell runs on into the next rows. Is a quote left open?")
        match column.field:
            case "meta" | "attr":
                if column.name == "meta.price" and self.delimiter == ";":
                    check_point(cell)
                values = machine.meta if column.field == "meta" else machine.attributes
                values[column.key] = None if is_null else cell
            case "class":
                machine.node_class = "" if is_null else cell
            case _ if is_null and column.field not in REQUIRED:
                pass
            case "name" | "datacenter" | "pool":
                setattr(machine, column.field, cell)
            case "cpu" | "memory" | "disk":
                setattr(machine, column.field, self._amount(column, cell, row))
                counted = core_count(cell) if column.field == "cpu" else None
                machine.cores = machine.cores or counted
            case "cores":
                machine.cores = _cores(cell)
            case "drivers":
                machine.drivers = re.findall(r"[\w.-]+", cell.lower())

    def _leave_unstated(self, column: Column, cell: str, row: Row) -> None:
        if column.field in REQUIRED:
            raise ValueError("It is empty.")
        if not cell and column.field and not self.is_export:
            self._empty_rows[column].append(row.number)

    def _swallowed_a_row(self, cell: str) -> bool:
        return bool(self.delimiter) and any(
            line.count(self.delimiter) >= len(self.columns) - 1 for line in cell.splitlines()[1:]
        )

    def _amount(self, column: Column, cell: str, row: Row) -> int:
        read = capacity if column.field in REQUIRED else amount
        marks: Marks = "exact" if cell in row.numbers else "either"
        marks = "points" if self.delimiter == "," else marks
        return read(cell, SCALES[column.field], unit=column.unit, marks=marks)

    def _checked_columns(self) -> list[Column]:
        header = self.header
        last = max(position for position, cell in enumerate(header.cells) if cell)
        if last >= MAX_COLUMNS:
            raise Unreadable([self._problem(header, f"There are more than {MAX_COLUMNS} columns.")])
        columns = headings(header.cells[: last + 1])
        if problems := _header_problems(columns):
            raise Unreadable(self._problem(header, problem) for problem in problems)
        return columns


def _unguarded(cell: str) -> str:
    return cell[1:] if _GUARDED.match(cell) else cell


def _as_exported(node: Node, facts: dict[str, str]) -> Node:
    """With its id and state. The state is not stated, so a known node keeps its own."""
    state = facts.get("state")
    return replace(
        node,
        id=facts.get("id") or node.id,
        status=state if state in get_args(NodeStatus) else "ready",
        eligible=state not in ("ineligible", "draining"),
    )


def _units(cells: dict[Column, str]) -> dict[Column, str]:
    """The units, if this row only gives those of the header above it."""
    words = {one: cell.strip("()[]").lower() for one, cell in cells.items() if one.field in SCALES}
    if any(character.isdigit() for word in words.values() for character in word):
        return {}
    return {one: word for one, word in words.items() if word in SCALES[one.field].units}


def _cores(cell: str) -> int:
    match = re.fullmatch(r"([0-9]{1,4})([.,]0{1,2})?", cell)
    if not match or not 1 <= int(match[1]) <= MAX_CORES:
        raise ValueError(f"{quote(cell)} is not a whole number from 1 to {MAX_CORES:,}.")
    return int(match[1])


def _header_problems(columns: list[Column]) -> list[str]:
    names = [one.name for one in columns if one.field]
    unknown = [one.heading for one in columns if not one.field]
    problems = [f"Two columns give the {name}." for name in names if names.count(name) > 1]
    for name in REQUIRED:
        if name not in names:
            close = did_you_mean(name, unknown)
            problems.append(
                f'There is no column "{name}".' + f" Is it {quote(close or '')}?" * bool(close)
            )
    return problems


def _column_notes(columns: list[Column], exported: bool) -> Iterator[str]:
    if exported:
        yield _EXPORT
    for one in columns:
        if one.key and one.key not in one.heading:
            yield f"Column {quote(one.heading)} was read as {one.name}."
        elif one.heading and not one.field and not (exported and _USAGE.match(one.heading)):
            meant = did_you_mean(one.heading, FIELDS)
            advice = f'Did you mean "{meant}"?' if meant else 'To keep it, put "meta." before it.'
            yield f"Column {quote(one.heading)} is unknown, and was left out. {advice}"
