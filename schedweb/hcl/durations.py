"""Durations as job files write them, such as "1h30m"."""

import re
from fractions import Fraction

_SECOND = 10**9
NANOSECONDS = {
    "h": 3600 * _SECOND,
    "m": 60 * _SECOND,
    "s": _SECOND,
    "ms": 10**6,
    "us": 10**3,
    "ns": 1,
}
_MICRO_SIGNS = str.maketrans("\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}", "uu")
_TERM = re.compile(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|ms|s|m|h)")
_LONGEST = 200


def parse_duration(text: str) -> int | None:
    """The nanoseconds in `text`, or None if it is no duration."""
    terms = (text[1:] if text.startswith(("+", "-")) else text).translate(_MICRO_SIGNS)
    if terms == "0":
        return 0
    if not terms or len(terms) > _LONGEST or _TERM.sub("", terms):
        return None
    total = sum(int(Fraction(amount) * NANOSECONDS[unit]) for amount, unit in _TERM.findall(terms))
    total = -total if text.startswith("-") else total
    return total if -(2**63) <= total < 2**63 else None


def duration_text(nanoseconds: int) -> str:
    """As a job file would write it."""
    parts, rest = [], abs(nanoseconds)
    for unit, size in NANOSECONDS.items():
        amount, rest = divmod(rest, size)
        if amount:
            parts.append(f"{amount}{unit}")
    return "-" * (nanoseconds < 0) + ("".join(parts) or "0s")
