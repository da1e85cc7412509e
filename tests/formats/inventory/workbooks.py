"""Workbooks in each format, written from rows by sheet name."""

import io

import openpyxl
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def xlsx(sheets, edit=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    return saved(book)


def xls(sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                sheet.write(down, across, cell)
    return saved(book)


def ods(sheets):
    book = OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(table := Table(name=name))
        for row in rows:
            table.addElement(line := TableRow())
            for cell in row or [None]:
                line.addElement(_ods_cell(cell))
    return saved(book)


def _ods_cell(value):
    if value is None:
        return TableCell()
    is_text = isinstance(value, str)
    cell = TableCell(valuetype="string") if is_text else TableCell(valuetype="float", value=value)
    cell.addElement(P(text=str(value)))
    return cell
