"""When a pool fills, if its use goes on growing as it has.

A line is fitted through each day's peak, since use that rises by day and falls by night is no
trend, and it is the peak that has to fit.
"""

from collections.abc import Mapping, Sequence
from statistics import correlation, linear_regression
from typing import NamedTuple

from schedweb.explain.words import OutputValue, count

DAY = 86_400
LEAST_DAYS = 3
MOST_DAYS = 90
HORIZON_DAYS = 730
LEAST_CORRELATION = 0.8


class Usage(NamedTuple):
    """A pool's use from one moment until the next one's."""

    at: float
    used: Mapping[str, int]  # by resource
    capacity: Mapping[str, int]


class PoolTrend(OutputValue, frozen=True):
    pool: str
    summary: str
    days: int  # of history behind it
    resource: str = ""  # the first to run out
    fills_at: float | None = None


def pool_trend(pool: str, history: Sequence[Usage], now: float) -> PoolTrend:
    """`history` is in order of time."""
    days = min(int((now - history[0].at) // DAY), MOST_DAYS) if history else 0
    if days < LEAST_DAYS:
        return PoolTrend(pool, f"Not known until there are {LEAST_DAYS} days of history.", days)
    span, fills, is_unsteady = f"the last {count(days, 'day')}", [], False
    for resource, capacity in history[-1].capacity.items():
        peaks = _daily_peaks(history, resource, now - days * DAY, days)
        if capacity and peaks[-1] >= capacity:
            text = f"All of its {resource} was allocated within the last day."
            return PoolTrend(pool, text, days, resource, now)
        line = linear_regression(range(days), peaks)
        if not capacity or line.slope <= 0:
            continue
        if correlation(range(days), peaks) < LEAST_CORRELATION:
            is_unsteady = True
        else:
            fills.append((max((capacity - line.intercept) / line.slope - (days - 1), 0), resource))
    if not fills:
        how = "has no steady trend" if is_unsteady else "has not grown"
        return PoolTrend(pool, f"Its peak use {how} over {span}.", days)
    left, resource = min(fills)
    if left > HORIZON_DAYS:
        return PoolTrend(pool, f"At the rate of {span}, it lasts over two years.", days)
    when = f"in about {count(max(round(left), 1), 'day')}"
    text = f"At the rate of {span}, all of its {resource} is allocated {when}."
    return PoolTrend(pool, text, days, resource, now + left * DAY)


def _daily_peaks(history: Sequence[Usage], resource: str, start: float, days: int) -> list[int]:
    peaks = [0] * days
    ends = [*(usage.at for usage in history[1:]), start + days * DAY]
    for usage, end in zip(history, ends, strict=True):
        first = min(max(int((usage.at - start) // DAY), 0), days - 1)
        for day in range(first, min(-int((start - end) // DAY), days)):
            peaks[day] = max(peaks[day], usage.used[resource])
        if usage.at >= start:
            peaks[first] = max(peaks[first], usage.used[resource])
    return peaks
