"""What differs between two nodes or two volumes, as text."""

from collections.abc import Mapping
from typing import NamedTuple


class Difference(NamedTuple):
    """One fact, before and after. It is empty where the node or volume does not have it."""

    field: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.field} {self.before or '(none)'} -> {self.after or '(none)'}"


def compared(before: Mapping[str, str], after: Mapping[str, str]) -> list[Difference]:
    names = {**after, **before}
    pairs = (Difference(name, before.get(name, ""), after.get(name, "")) for name in names)
    return [pair for pair in pairs if pair.before != pair.after]
