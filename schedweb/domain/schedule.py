"""When a periodic job launches, in Nomad's cron dialect.

Five fields are minute, hour, day of month, month and day of week. A sixth is the year, and a
seventh puts the second in front. cronsim does the calendar; this module translates for it.
"""

import calendar
import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim

from schedweb.domain.job import Periodic

_ALIASES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_MONTHS = "january february march april may june july august september october november december"
_DAYS = "sunday monday tuesday wednesday thursday friday saturday"
_ANY = ("*", "?")
_SPAN = re.compile(r"(\*|\w+)(?:-(\w+))?(?:/([0-9]{1,4}))?", re.ASCII)
_NEAREST_WEEKDAY = re.compile(r"(0?[1-9]|[12][0-9]|3[01])w")
_NTH_WEEKDAY = re.compile(r"(\w+?)(l|#[1-5])", re.ASCII)


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    words: str = ""

    def number(self, text: str) -> int:
        for number, word in enumerate(self.words.split(), self.low):
            if text in (word, word[:3]):
                return number
        if self.words == _DAYS and text in ("7", "07"):
            return 0
        if text.isdecimal() and len(text) <= 4 and self.low <= int(text) <= self.high:
            return int(text)
        raise ValueError(f'"{text}" is no {self.name} ({self.low} to {self.high})')

    def numbers(self, item: str) -> range:
        if item in _ANY:
            return range(self.low, self.high + 1)
        if not (match := _SPAN.fullmatch(item)) or (match[1] == "*" and match[2]):
            raise ValueError(f'"{item}" is no {self.name}, range or step')
        start, end, step = match.groups()
        first = self.low if start == "*" else self.number(start)
        last = self.number(end) if end else self.high if step else first
        if step and not 1 <= int(step) <= self.high:
            raise ValueError(f'the step in "{item}" must be from 1 to {self.high}')
        if self.words == _DAYS and end and last == 0:
            last = 7  # a range may end on Sunday
        if first > last:
            raise ValueError(f'the range "{item}" ends before it starts')
        return range(first, last + 1, int(step or 1))

    def values(self, text: str) -> list[int]:
        return sorted({number for item in text.split(",") for number in self.numbers(item)})


_CLOCK = (_Field("second", 0, 59), _Field("minute", 0, 59), _Field("hour", 0, 23))
_DAY = _Field("day of the month", 1, 31)
_MONTH = _Field("month", 1, 12, _MONTHS)
_WEEKDAY = _Field("day of the week", 0, 6, _DAYS)
_YEAR = _Field("year", 1970, 2099)


class _Cron(NamedTuple):
    expression: str  # for cronsim: six fields, with every day of the month
    days: frozenset[int | str] | None  # numbers, "l", "lw" and such as "15w"; None for any
    weekdays_restricted: bool
    years: tuple[int, ...]


class _Simulation(CronSim):
    """Adds Nomad's "15W", and its rule that two restricted day fields are alternatives."""

    def __init__(self, cron: _Cron, after: datetime) -> None:
        super().__init__(cron.expression, after)
        self._days = cron.days
        self.day_and = cron.days is None or not cron.weekdays_restricted

    def match_dom(self, d: date) -> bool:
        return self._days is None or any(_day_in_month(day, d) == d.day for day in self._days)


def next_launch(periodic: Periodic, after: float) -> float | None:
    """The first launch later than `after`, or None if it is disabled or has no more."""
    if not periodic.enabled or time_zone_problem(periodic.time_zone):
        return None
    start = datetime.fromtimestamp(after, _zone(periodic.time_zone))
    launches = (_next(_parse(cron), start) for cron in periodic.crons if not cron_problem(cron))
    return min((launch.timestamp() for launch in launches if launch), default=None)


def cron_problem(cron: str) -> str | None:
    """Say why `cron` is not a cron expression, if it is not."""
    try:
        _parse(cron)
    except ValueError as error:
        return str(error)
    return None


def time_zone_problem(name: str) -> str | None:
    """Say why `name` is not a time zone, if it is not."""
    try:
        _zone(name)
    except (KeyError, OSError, ValueError):
        return 'it is not a time zone such as "UTC" or "Europe/Paris"'
    return None


def _zone(name: str) -> ZoneInfo:
    """Nomad's "Local" is its server's zone. Ours is UTC, so that every worker agrees."""
    return ZoneInfo("UTC" if name in ("", "Local") else name)


@lru_cache(maxsize=256)
def _parse(cron: str) -> _Cron:
    fields = _ALIASES.get(cron.strip(), cron).lower().split()
    if len(fields) < 5:
        raise ValueError(f"it needs five to seven fields, or one of {', '.join(_ALIASES)}")
    fields = fields[:7] if len(fields) >= 7 else ["0", *fields, "*"][:7]
    *clock, days, months, weekdays, years = fields
    parts = [_listed(field.values(text)) for field, text in zip(_CLOCK, clock, strict=True)]
    parts += ["*", _listed(_MONTH.values(months)), ",".join(map(_weekday, weekdays.split(",")))]
    return _Cron(
        expression=" ".join(parts),
        days=None if days in _ANY else frozenset(_days(days)),
        weekdays_restricted=weekdays not in _ANY,
        years=tuple(_YEAR.values(years)),
    )


def _listed(numbers: list[int] | range) -> str:
    return ",".join(map(str, numbers))


def _days(text: str) -> list[int | str]:
    days: list[int | str] = []
    for item in text.split(","):
        special = item in ("l", "lw") or _NEAREST_WEEKDAY.fullmatch(item)
        days += [item] if special else _DAY.numbers(item)
    return days


def _weekday(item: str) -> str:
    if match := _NTH_WEEKDAY.fullmatch(item):
        return f"{_WEEKDAY.number(match[1])}{match[2]}"
    return _listed(_WEEKDAY.numbers(item))


def _day_in_month(day: int | str, month: date) -> int | None:
    if isinstance(day, int):
        return day
    last = calendar.monthrange(month.year, month.month)[1]
    if day == "l":
        return last
    near = last if day == "lw" else int(day[:-1])
    if near > last:
        return None
    weekday = month.replace(day=near).weekday()
    if weekday == calendar.SATURDAY:
        return near - 1 if near > 1 else near + 2
    if weekday == calendar.SUNDAY:
        return near + 1 if near < last else near - 2
    return near


def _next(cron: _Cron, after: datetime) -> datetime | None:
    for year in cron.years:
        if year > after.year:
            after = datetime(year, 1, 1, tzinfo=after.tzinfo) - timedelta(seconds=1)
        elif year < after.year:
            continue
        launch = next(_Simulation(cron, after), None)
        if launch is None or launch.year == year:
            return launch
        after = launch - timedelta(seconds=1)
    return None
