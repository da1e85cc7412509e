"""Amounts of cpu, memory and disk as text. No way of writing them here rounds."""

from enum import Enum

# For each unit of the job file, those of the pages, largest first. Nomad's MB are binary.
_PAGE_UNITS = {
    "MB": (("TiB", 1024**2), ("GiB", 1024), ("MiB", 1)),
    "MHz": (("GHz", 1000), ("MHz", 1)),
}


class Units(Enum):
    """Which units a sentence uses."""

    JOB_FILE = "job file"  # `4,096 MB`, for the API, the commands and whatever is stored
    PAGE = "page"  # the largest unit that is exact to two decimals: `3.5 GiB`, but `1,070 MiB`

    def write(self, number: int, unit: str) -> str:
        for name, size in _PAGE_UNITS.get(unit, ()) if self is Units.PAGE else ():
            if size == 1 or (abs(number) >= size and number * 100 % size == 0):
                return f"{number / size:,.15g} {name}"
        return f"{number:,} {unit}"
