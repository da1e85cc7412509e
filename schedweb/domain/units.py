"""Amounts of cpu, memory and disk as text."""

from enum import Enum

# For each unit of the job file, those of the pages, largest first. Nomad's MB are binary.
_PAGE_UNITS = {
    "MB": (("TiB", 1024**2), ("GiB", 1024), ("MiB", 1)),
    "MHz": (("GHz", 1000), ("MHz", 1)),
}
_ROUNDED_FROM = 10_000  # fewer digits are easy to read as they are


class Units(Enum):
    """Which units a sentence uses."""

    JOB_FILE = "job file"  # `4,096 MB`, for the API, the commands and whatever is stored
    PAGE = "page"  # the largest unit that says it well: `3.5 GiB`, `1,070 MiB`, `870.91 GiB`

    def write(self, number: int, unit: str, beside: int = 0) -> str:
        """`beside` is an amount that the reader will compare it with."""
        for name, size in _PAGE_UNITS.get(unit, ()) if self is Units.PAGE else ():
            is_exact = number * 100 % size == 0
            if size == 1 or (
                abs(number) >= size and (is_exact or _may_round(number, size, beside))
            ):
                return f"{round(number / size, 2):,.15g} {name}"
        return f"{number:,} {unit}"


def _may_round(number: int, size: int, beside: int) -> bool:
    """Not if it would then pass for a whole number of units, or for the amount beside it."""
    looks_whole = round(number / size, 2).is_integer()
    return abs(number) >= _ROUNDED_FROM and not looks_whole and abs(number - beside) >= size
