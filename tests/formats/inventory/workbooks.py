"""Workbooks in each format, written from rows by sheet name."""

import io

import openpyxl
import xlwt
from odf.namespaces import nsdict
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

CALCEXT = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"


class Error(str):
    """A cell whose formula failed."""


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
            for across, cell in enumerate(row, 1):
                if isinstance(cell, Error):
                    sheet.cell(sheet.max_row, across).data_type = "e"
    edit(book)
    return saved(book)


def xls(sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                if isinstance(cell, Error):
                    sheet.row(down).set_cell_error(across, cell.replace("#N/A", "#N/A!"))
                else:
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
    if isinstance(value, Error):  # as LibreOffice saves one
        nsdict[CALCEXT] = "calcext"
        cell.setAttribute("stringvalue", "")
        cell.setAttrNS(CALCEXT, "value-type", "error")
    cell.addElement(P(text=str(value)))
    return cell
