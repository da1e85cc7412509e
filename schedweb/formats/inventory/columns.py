"""What the headings of an inventory's table mean."""

import re
from typing import NamedTuple

from schedweb.formats.inventory.quantities import SIZE, SPEED

REQUIRED = ("name", "cpu", "memory")
_OTHER_NAMES = {
    "name": ("node", "nodename", "host", "hostname"),
    "datacenter": ("dc", "datacentre"),
    "pool": ("nodepool",),
    "class": ("nodeclass",),
    "cpu": (),
    "cores": ("cpucores",),
    "memory": ("mem", "ram"),
    "disk": (),
    "drivers": ("driver",),
}
FIELDS = tuple(_OTHER_NAMES)
SCALES = {"cpu": SPEED, "memory": SIZE, "disk": SIZE}
_FIELD_OF = {name: field for field, names in _OTHER_NAMES.items() for name in (field, *names)}
_KEYED = re.compile(r"(?:\$\{)?(meta|attr|attributes?)\.([^}]+)\}?", re.IGNORECASE)
_PRICE = re.compile(
    r"((hour|month|year)ly |unit )?(price|cost)"
    r"( (in|per|usd|eur|gbp|chf|node|h|hr|mo|yr|(hour|month|year)(ly)?))*"
)
_WORD = re.compile(r"[^\W_]+")


class Column(NamedTuple):
    heading: str
    field: str = ""  # one of FIELDS, "meta", "attr", "id" or "state"; empty if it is unknown
    key: str = ""
    unit: str = ""

    @property
    def name(self) -> str:
        return f"{self.field}.{self.key}" if self.key else self.field


def column(heading: str) -> Column:
    if keyed := _KEYED.fullmatch(heading):
        # Keys are case-sensitive, but META.RACK or Meta.Rack is only a heading's style.
        key = keyed[2] if keyed[1].islower() else keyed[2].lower()
        return Column(heading, keyed[1].lower()[:4], key.strip())
    words = [word for word in _WORD.findall(heading.lower()) if word != "total"]
    if _PRICE.fullmatch(" ".join(words)):
        return Column(heading, "meta", "price")
    if field := _FIELD_OF.get("".join(words)):
        return Column(heading, field)
    field = _FIELD_OF.get("".join(word for word in words[:-1] if word != "in"), "")
    if field in SCALES and words[-1] in SCALES[field].units:
        return Column(heading, field, unit=words[-1])
    return Column(heading)


def is_export(cells: list[str]) -> bool:
    """Whether this is the header of the CSV file that the Nodes page gives."""
    return {"cpu total (mhz)", "memory total (mb)"} <= {cell.lower() for cell in cells}


def _exported(heading: str) -> Column:
    words = _WORD.findall(heading.lower())
    if words in (["id"], ["state"]):
        return Column(heading, words[0])
    return column(heading)


def headings(cells: list[str]) -> list[Column]:
    """The columns of a header row. Beside "name" itself, "host" is some other fact, and so is
    "total memory" beside "memory", and "cost per hour" beside another price.
    """
    columns = list(map(_exported if is_export(cells) else column, cells))
    exact = {one.field for one in columns if one.heading.lower() == one.field}
    plain = {one.field for one in columns if not _is_total(one)}
    if "name" not in plain:  # in a list of what can be bought
        columns = [c._replace(field="name") if c.heading.lower() == "shape" else c for c in columns]
    prices = [one for one in columns if one.name == "meta.price"]
    return [
        Column(one.heading)
        if (prices[1:] and one in prices and one.heading.lower() not in ("price", "meta.price"))
        or (one.field in exact and one.heading.lower() in _OTHER_NAMES.get(one.field, ()))
        or (one.field in plain and _is_total(one))
        else one
        for one in columns
    ]


def _is_total(column: Column) -> bool:
    return not column.key and "total" in _WORD.findall(column.heading.lower())
