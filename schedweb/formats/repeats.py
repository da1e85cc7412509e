"""Names that are given twice. A plain `dict` would keep the last value and say nothing."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


class Repeated(ValueError):
    def __init__(self, name: str) -> None:
        super().__init__(f'"{name[:100]}" is given twice, and can have only one value.')


def without_repeats(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """A dict of the pairs. Raises Repeated if a name has two different values."""
    values: dict[str, T] = {}
    for name, value in pairs:
        if values.setdefault(name, value) != value and values[name] is not value:
            raise Repeated(name)
    return values
