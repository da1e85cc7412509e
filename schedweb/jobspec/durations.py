"""Durations as job files write them ("1h30m"), and as Nomad stores them (nanoseconds)."""

import re
from fractions import Fraction

from schedweb.jobspec.schema.fields import HOUR, INT64, MINUTE, SECOND

_UNITS = {"h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1_000_000, "us": 1_000, "ns": 1}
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
    total = sum(int(Fraction(amount) * _UNITS[unit]) for amount, unit in _TERM.findall(terms))
    total = -total if text.startswith("-") else total
    return total if total in INT64 else None


def duration_text(nanoseconds: int) -> str:
    parts, rest = [], abs(nanoseconds)
    for unit, size in _UNITS.items():
        amount, rest = divmod(rest, size)
        if amount:
            parts.append(f"{amount}{unit}")
    return "-" * (nanoseconds < 0) + ("".join(parts) or "0s")
