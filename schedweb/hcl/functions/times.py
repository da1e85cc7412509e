"""Timestamps, which are RFC 3339 text."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import to_string
from schedweb.hcl.diagnostics import InvalidValue, quote
from schedweb.hcl.durations import parse_duration
from schedweb.hcl.functions.library import Library
from schedweb.hcl.values import Value

library = Library()

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:[0-5]\d)", re.ASCII)
_FORMAT_PART = re.compile(r"''|'(?:[^']|'')*+'?|([A-Za-z])\1*+|[^A-Za-z']+")
# Spelt out, because strftime would follow the machine's language.
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


def _timestamp(value: Value) -> datetime:
    text = to_string(value)
    problem = InvalidValue(f"{quote(text)} is not a timestamp such as 2024-02-29T13:05:09Z")
    if not _TIMESTAMP.fullmatch(text):
        raise problem
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise problem from None


def _offset(time: datetime) -> str:
    return time.isoformat()[-6:]


def _zone(time: datetime, utc: str, separator: str) -> str:
    return _offset(time).replace(":", separator) if time.utcoffset() else utc


_FIELDS: dict[str, Callable[[datetime], object]] = {
    "YYYY": lambda time: f"{time.year:04}",
    "YY": lambda time: f"{time.year % 100:02}",
    "MMMM": lambda time: _MONTHS.split()[time.month - 1],
    "MMM": lambda time: _MONTHS.split()[time.month - 1][:3],
    "MM": lambda time: f"{time.month:02}",
    "M": lambda time: time.month,
    "DD": lambda time: f"{time.day:02}",
    "D": lambda time: time.day,
    "EEEE": lambda time: _DAYS.split()[time.weekday()],
    "EEE": lambda time: _DAYS.split()[time.weekday()][:3],
    "hh": lambda time: f"{time.hour:02}",
    "h": lambda time: time.hour,
    "HH": lambda time: f"{time.hour % 12 or 12:02}",
    "H": lambda time: time.hour % 12 or 12,
    "AA": lambda time: "AM" if time.hour < 12 else "PM",
    "aa": lambda time: "am" if time.hour < 12 else "pm",
    "mm": lambda time: f"{time.minute:02}",
    "m": lambda time: time.minute,
    "ss": lambda time: f"{time.second:02}",
    "s": lambda time: time.second,
    "ZZZZZ": _offset,
    "ZZZZ": lambda time: _zone(time, "+0000", ""),
    "ZZZ": lambda time: _zone(time, "UTC", ""),
    "Z": lambda time: _zone(time, "Z", ":"),
}


@library.define("formatdate", to_string, _timestamp, uses_context=True)
def _formatdate(context: Context, layout: str, time: datetime) -> str:
    context.budget.spend(2 * len(layout))
    return _FORMAT_PART.sub(lambda part: _format_part(part, time), layout)


def _format_part(match: re.Match[str], time: datetime) -> str:
    part = match[0]
    if match[1]:
        if part not in _FIELDS:
            raise InvalidValue(f"{quote(part)} is not a date field. Put plain words in ' quotes")
        return str(_FIELDS[part](time))
    if part.count("'") % 2:
        raise InvalidValue("a ' in the format is never closed")
    if part == "''":
        return "'"
    return part[1:-1].replace("''", "'") if part.startswith("'") else part


@library.define("timeadd", _timestamp, to_string, steps=100)
def _timeadd(time: datetime, duration: str) -> str:
    nanoseconds = parse_duration(duration)
    if nanoseconds is None:
        raise InvalidValue(f"{quote(duration)} is not a duration such as 1h30m")
    try:
        time += timedelta(microseconds=nanoseconds // 1000)
    except OverflowError:
        raise InvalidValue("the result is outside the years 1 to 9999") from None
    return time.isoformat(timespec="seconds")[:-6] + _zone(time, "Z", ":")
