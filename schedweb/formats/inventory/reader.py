"""Tell which kind of inventory a file is, and read it."""

import re
from dataclasses import replace

from schedweb.formats.inventory.machine import Inventory
from schedweb.formats.inventory.shapes import read_shapes
from schedweb.formats.inventory.table import read_table
from schedweb.formats.inventory.workbook import read_workbook
from schedweb.formats.nomad.nodes import read_nodes
from schedweb.formats.problems import Problem, Unreadable
from schedweb.formats.text import read_text

MAX_BYTES = 200_000_000
MAX_CSV_CHARACTERS = 20_000_000

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods start, and .xls
_JSON = re.compile(r'\s*(\[\s*([{\]]|$)|\{\s*(["}]|$))')
_JSON_KEY = re.compile(r'^[ \t\[{]*"\w+"[ \t]*:', re.MULTILINE)
_BLOCK = re.compile(r'^[ \t]*[a-z_]+([ \t]+[\w-]+|[ \t]*"[^"\n]*")?[ \t]*\{', re.MULTILINE)


def read_inventory(data: bytes, name: str = "", encoding: str = "") -> Inventory:
    """Read a file whole, or raise Unreadable with every problem in it."""
    if len(data) > MAX_BYTES:
        raise Unreadable(f"An inventory may be {MAX_BYTES // 10**6} MB at most. Split it.")
    if data.startswith(_WORKBOOKS):
        inventory = read_workbook(data)
    else:
        decoded = read_text(data, encoding)
        try:
            inventory = _read(decoded.text.removesuffix("\x1a"), name.lower())  # DOS's Ctrl-Z
        except Unreadable as refusal:  # a wrong encoding may be the cause
            if decoded.notes:
                raise Unreadable([*map(Problem, decoded.notes), *refusal.problems]) from None
            raise
        inventory = replace(inventory, remarks=(*decoded.notes, *inventory.remarks))
    if not inventory.nodes and not inventory.volumes:
        raise Unreadable("This inventory has no nodes in it.")
    return inventory


def _read(text: str, name: str) -> Inventory:
    if not text.strip():
        raise Unreadable("There is nothing in this file.")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if _JSON.match(text):
        return Inventory("json", tuple(read_nodes(text)))
    if _BLOCK.search(text) or (name.endswith(".hcl") and "=" in text):
        return read_shapes(text)
    if (name.endswith(".json") and text.lstrip()[0] in "[{") or _JSON_KEY.search(text, 0, 10_000):
        return Inventory("json", tuple(read_nodes(text)))
    if len(text) > MAX_CSV_CHARACTERS:
        raise Unreadable(f"A CSV file may be {MAX_CSV_CHARACTERS // 10**6} MB at most. Split it.")
    return read_table(text)
