"""A duration as it is given to a form, the REST API or a command."""

import re

from schedweb.hcl.durations import parse_duration

LONGEST_SECONDS = 100 * 365 * 24 * 3600

_DAY = 86_400
_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20}"
_SECONDS = re.compile(rf"(?:{_NUMBER})(?:e[+-]?[0-9]{{1,2}})?")
_DAYS = re.compile(rf"({_NUMBER})d([0-9.].*)?")
_SPACE_BESIDE_UNIT = re.compile(r"(?<=[^\W\d]) | (?=[^\W\d])")


def seconds(text: str) -> float:
    """As in a job file, perhaps with days first, or plain seconds. Raises ValueError."""
    compact = _SPACE_BESIDE_UNIT.sub("", " ".join(text.lower().split())).removeprefix("+")
    if _SECONDS.fullmatch(compact):
        total = float(compact)
    else:
        days, rest = match.groups("0") if (match := _DAYS.fullmatch(compact)) else ("0", compact)
        nanoseconds = parse_duration(rest)
        if nanoseconds is None or nanoseconds < 0:
            raise ValueError(
                f'"{text[:100]}" is not a duration. Write one such as 90s, 15m, 1h30m or 7d.'
            )
        total = float(days) * _DAY + nanoseconds / 1e9
    if total > LONGEST_SECONDS:
        raise ValueError("A duration is at most 100 years.")
    return total


def written(total: float) -> str:
    """Text that `seconds` reads back exactly, in the largest unit that divides it."""
    for unit, size in (("d", _DAY), ("h", 3600), ("m", 60)):
        if total and total % size == 0:
            return f"{total // size:.0f}{unit}"
    return f"{total:.9f}".rstrip("0").rstrip(".") + "s"


def whole_seconds(text: str) -> int:
    if not (total := seconds(text)).is_integer():
        raise ValueError(f'"{text}" is not a whole number of seconds.')
    return int(total)
