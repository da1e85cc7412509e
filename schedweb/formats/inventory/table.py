"""Read an inventory from CSV, as spreadsheets and people save it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from schedweb.domain.node import Node
from schedweb.formats.inventory.columns import FIELDS, REQUIRED, SCALES, Column, headings
from schedweb.formats.inventory.machine import MAX_CORES, Inventory, Machine, notes_on
from schedweb.formats.inventory.quantities import amount, capacity
from schedweb.formats.node_checks import MAX_NODES, checked
from schedweb.formats.problems import Problem, Unreadable
from schedweb.hcl.diagnostics import did_you_mean, quote
from schedweb.hcl.source import compose

MAX_COLUMNS = 500
_ROWS_ABOVE_HEADER = 50
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum):?", re.IGNORECASE)
_FORMULA_TEXT = re.compile(r'="(.*)"')  # how a spreadsheet is made to keep leading zeros
_BLANKS = ("-", "n/a", "\N{EN DASH}", "\N{EM DASH}")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_NO_HEADER = (
    "This is no kind of inventory. A CSV file needs a header row with the columns name, cpu and "
    'memory; an HCL file has blocks like node "web" { ... }; and JSON holds Nomad\'s nodes.'
)


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    line: int
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        """Whether it is empty, or only rules a line."""
        return not "".join(self.cells).strip("-=: ")

    def problem(self, message: str, column: Column | None = None) -> Problem:
        place = f"row {self.number}" + (f", column {column.name}" if column else "")
        return Problem(message, line=self.line, place=place)


def read_table(text: str) -> Inventory:
    delimiter, header = _find_header(text)
    table = _Table(header, delimiter)
    rows = (
        row for row in _rows(text, delimiter) if row.number > header.number and not row.is_blank
    )
    for count, row in enumerate(rows):
        if count == MAX_NODES:
            raise Unreadable(f"This file has more than {MAX_NODES:,} rows, which is the limit.")
        table.read(row)
    if table.problems:
        raise Unreadable(table.problems)
    return Inventory("csv", tuple(table.nodes), (*table.notes, *notes_on(table.machines)))


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for number, cells in enumerate(reader, 1):
            yield Row(number, line, [_clean(cell) for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        raise Unreadable(
            [Problem("A cell here is too long. Is a quote left open?", line)]
        ) from None


def _clean(cell: str) -> str:
    cell = compose(cell.strip().strip(_INVISIBLE).strip())  # as a job's text is, to match it
    return formula[1] if (formula := _FORMULA_TEXT.fullmatch(cell)) else cell


def _find_header(text: str) -> tuple[str, Row]:
    """The delimiter and row that give the most required columns. Above it may be a title."""
    candidates = [
        (len(set(REQUIRED) & {one.field for one in headings(row.cells[:MAX_COLUMNS])}), mark, row)
        for mark in ",;\t|"
        for row in islice(_rows(text[:100_000], mark), _ROWS_ABOVE_HEADER)
    ]
    found, delimiter, header = max(candidates, key=lambda candidate: candidate[0])
    if not found:
        raise Unreadable(_NO_HEADER)
    return delimiter, header


class _Table:
    """Reads rows under one header, and gathers what is wrong with them."""

    def __init__(self, header: Row, delimiter: str) -> None:
        self.header, self.delimiter = header, delimiter
        self.columns = _checked_columns(header)
        self.notes = list(_column_notes(self.columns))
        self.problems: list[Problem] = []
        self.machines: list[Machine] = []
        self.nodes: list[Node] = []
        self._row_of: dict[str, int] = {}
        self._name = next(one for one in self.columns if one.field == "name")

    def read(self, row: Row) -> None:
        cells = dict.fromkeys(self.columns, "") | dict(zip(self.columns, row.cells, strict=False))
        name = cells[self._name]
        if row.cells == self.header.cells or row.cells[0].startswith(("#", "```")):
            self.notes.append(f"Row {row.number} is a comment or a header, and was left out.")
        elif not self._row_of and (units := _units(cells)):
            self.columns = [one._replace(unit=units.get(one, one.unit)) for one in self.columns]
        elif _TOTAL.fullmatch(name or row.cells[0]):
            self.notes.append(f"Row {row.number} is a total, and was left out.")
        elif any(row.cells[len(self.columns) :]):
            hint = ' Put a value with a comma in quotes: "16,384".' * (self.delimiter == ",")
            self.problems.append(row.problem(f"It has more cells than the header.{hint}"))
        elif name and (first := self._row_of.setdefault(name, row.number)) != row.number:
            self.problems.append(row.problem(f"Row {first} is {quote(name)} too.", self._name))
        else:
            self._add(row, cells)

    def _add(self, row: Row, cells: dict[Column, str]) -> None:
        machine, known_problems = Machine("", 0, 0), len(self.problems)
        for column, cell in cells.items():
            try:
                self._fill(machine, column, cell)
            except ValueError as error:
                self.problems.append(row.problem(str(error), column))
        if len(self.problems) > known_problems:
            return
        try:
            self.nodes.append(checked(machine.node()))
            self.machines.append(machine)
        except ValueError as error:
            self.problems.append(row.problem(str(error)))

    def _fill(self, machine: Machine, column: Column, cell: str) -> None:
        if not cell or (column.field in ("disk", "cores", "drivers") and cell.lower() in _BLANKS):
            if column.field in REQUIRED:
                raise ValueError("It is empty.")
            return
        if self._swallowed_a_row(cell):
            raise ValueError("This cell runs on into the next rows. Is a quote left open?")
        match column.field:
            case "name" | "datacenter" | "pool":
                setattr(machine, column.field, cell)
            case "class":
                machine.node_class = cell
            case "cpu" | "memory" | "disk":
                setattr(machine, column.field, self._amount(column, cell))
            case "cores":
                machine.cores = _cores(cell)
            case "drivers":
                machine.drivers = re.findall(r"[\w.-]+", cell.lower())
            case "meta":
                machine.meta[column.key] = cell
            case "attr":
                machine.attributes[column.key] = cell

    def _swallowed_a_row(self, cell: str) -> bool:
        return any(
            line.count(self.delimiter) >= len(self.columns) - 1 for line in cell.splitlines()[1:]
        )

    def _amount(self, column: Column, cell: str) -> int:
        read = capacity if column.field in REQUIRED else amount
        commas = self.delimiter != ","
        return read(cell, SCALES[column.field], unit=column.unit, decimal_commas=commas)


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


def _checked_columns(header: Row) -> list[Column]:
    last = max(position for position, cell in enumerate(header.cells) if cell)
    if last >= MAX_COLUMNS:
        raise Unreadable([header.problem(f"There are more than {MAX_COLUMNS} columns.")])
    columns = headings(header.cells[: last + 1])
    names = [one.name for one in columns if one.field]
    unknown = [one.heading for one in columns if not one.field]
    problems = [f"Two columns give the {name}." for name in names if names.count(name) > 1]
    for name in REQUIRED:
        if name not in names:
            close = did_you_mean(name, unknown)
            problems.append(
                f'There is no column "{name}".' + f" Is it {quote(close or '')}?" * bool(close)
            )
    if problems:
        raise Unreadable(map(header.problem, problems))
    return columns


def _column_notes(columns: list[Column]) -> Iterator[str]:
    for one in columns:
        if one.key and one.key not in one.heading:
            yield f"Column {quote(one.heading)} was read as {one.name}."
        elif one.heading and not one.field:
            meant = did_you_mean(one.heading, FIELDS)
            advice = f'Did you mean "{meant}"?' if meant else 'To keep it, put "meta." before it.'
            yield f"Column {quote(one.heading)} is unknown, and was left out. {advice}"
