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
_WORD = re.compile(r"[^\W_]+")


class Column(NamedTuple):
    heading: str
    field: str = ""  # one of FIELDS, "meta" or "attr"; empty if the heading is unknown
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
    words = _WORD.findall(heading.lower())
    if field := _FIELD_OF.get("".join(words)):
        return Column(heading, field)
    field = _FIELD_OF.get("".join(word for word in words[:-1] if word != "in"), "")
    if field in SCALES and words[-1] in SCALES[field].units:
        return Column(heading, field, unit=words[-1])
    return Column(heading)


def headings(cells: list[str]) -> list[Column]:
    """The columns of a header row. Beside "name" itself, "host" is some other fact."""
    columns = [column(cell) for cell in cells]
    exact = {one.field for one in columns if one.heading.lower() == one.field}
    return [
        Column(one.heading)
        if one.field in exact and one.heading.lower() in _OTHER_NAMES.get(one.field, ())
        else one
        for one in columns
    ]
