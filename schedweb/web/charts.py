"""Charts over time, as the points that `editor/src/charts.js` draws and a summary in words."""

import json
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from schedweb.control.models import Cluster
from schedweb.control.selectors import trends
from schedweb.control.selectors.namespaces import Meter, NamespaceUse
from schedweb.domain.job import JobKey
from schedweb.web.pages import Request, whole_number

S = TypeVar("S")
Point = tuple[float, ...]  # a time, and a value for each series

SPANS = {1: "Hour", 24: "Day", 168: "Week"}  # by hours
USUAL_SPAN = 24
STEPS = 200  # into which a span is cut. Each keeps its highest point and its last
BARS = 60
_NAMESPACE_CHARTS = {
    "cpu": ("CPU", 1000, "GHz"),
    "memory": ("Memory", 1024, "GiB"),
    "gpus": ("GPUs", 1, ""),
}


class Chart(NamedTuple):
    """The first series is filled, and a second is the line that it is measured against."""

    title: str
    series: tuple[str, ...]
    points: list[Point]
    unit: str = ""
    tone: str = "fill"  # a colour among the design tokens
    is_bars: bool = False

    @property
    def data(self) -> str:
        return json.dumps(self._asdict(), separators=(",", ":"))

    @property
    def summary(self) -> str:
        if self.is_bars:
            return f"{sum(point[1] for point in self.points):,.0f} in all"
        return f"{' of '.join(map(_figure, self.points[-1][1:]))} {self.unit}".strip()

    @property
    def peak(self) -> tuple[float, str] | None:
        """When the first series was highest, and how high, unless it is so still."""
        highest = max(self.points, key=lambda point: point[1], default=None)
        if highest is None or (not self.is_bars and highest[1] == self.points[-1][1]):
            return None
        return highest[0], f"{_figure(highest[1])} {self.unit}".strip()


class Charts(NamedTuple):
    """The context for "history/charts.html"."""

    since: float
    until: float
    hours: int
    charts: list[Chart]
    spans: Sequence[tuple[int, str]] = tuple(SPANS.items())


def pool_charts(request: Request, cluster: Cluster, pool: str) -> Charts:
    hours, until = _hours(request), cluster.now
    samples = trends.pool_samples(cluster, pool, until - hours * 3600, until)
    if not samples:
        return Charts(until, until, hours, [])
    since = max(until - hours * 3600, samples[0][0])

    def points(read: Callable[[trends.PoolSample], Sequence[float]]) -> list[Point]:
        return _points(samples, read, since, until)

    use = ("allocated", "capacity")
    charts = [
        Chart("CPU", use, points(lambda s: (s.cpu / 1000, s.cpu_capacity / 1000)), "GHz"),
        Chart("Memory", use, points(lambda s: (s.memory / 1024, s.memory_capacity / 1024)), "GiB"),
        Chart("Devices", use, points(lambda s: (s.devices, s.devices_capacity))),
        Chart("Missing allocations", ("missing",), points(lambda s: (s.missing,)), tone="bad"),
        Chart("Waiting in the queue", ("waiting",), points(lambda s: (s.waiting,)), tone="hatch"),
        _evictions(trends.evictions(cluster, since, until, pool=pool), since, until),
    ]
    if not any(sample.devices_capacity for _, sample in samples):
        del charts[2]
    return Charts(since, until, hours, charts)


def namespace_charts(request: Request, cluster: Cluster, use: NamespaceUse) -> Charts:
    hours, until = _hours(request), cluster.now
    samples = trends.namespace_samples(cluster, use.namespace.name, until - hours * 3600, until)
    if not samples:
        return Charts(until, until, hours, [])
    since = max(until - hours * 3600, samples[0][0])

    def points(read: Callable[[trends.NamespaceSample], Sequence[float]]) -> list[Point]:
        return _points(samples, read, since, until)

    def chart(meter: Meter) -> Chart:
        name, (title, scale, unit) = meter.resource, _NAMESPACE_CHARTS[meter.resource]
        # A line cannot show "no limit", so it is drawn only for a limit that held throughout.
        if any(name not in sample.quota.limits for _, sample in samples):
            return Chart(title, ("used",), points(lambda s: (getattr(s.used, name) / scale,)), unit)
        both = points(lambda s: (getattr(s.used, name) / scale, s.quota.limits[name] / scale))
        return Chart(title, ("used", "budget" if cluster.is_mirror else "quota"), both, unit)

    charts = [
        *map(chart, use.meters),
        Chart("Share", ("share", "due"), points(lambda s: (s.share, s.due)), "%"),
        Chart("Missing allocations", ("missing",), points(lambda s: (s.missing,)), tone="bad"),
    ]
    return Charts(since, until, hours, charts)


def job_charts(request: Request, cluster: Cluster, key: JobKey) -> Charts:
    hours, until = _hours(request), cluster.now
    samples = trends.job_samples(cluster, key, until - hours * 3600, until)
    since = max(until - hours * 3600, samples[0][0])

    def points(read: Callable[[trends.JobSample], Sequence[float]]) -> list[Point]:
        return _points(samples, read, since, until)

    charts = [
        Chart("Placed", ("placed", "wanted"), points(lambda s: (s.placed, s.wanted))),
        Chart("Missing allocations", ("missing",), points(lambda s: (s.missing,)), tone="bad"),
        Chart("Waiting for room", ("waiting",), points(lambda s: (s.queued,)), tone="hatch"),
        _evictions(trends.evictions(cluster, since, until, key=key), since, until),
    ]
    return Charts(since, until, hours, charts if since < until else [])


def _hours(request: Request) -> int:
    asked = whole_number(request, "hours")
    return asked if asked and asked in SPANS else USUAL_SPAN


def _points(
    samples: Sequence[tuple[float, S]],
    read: Callable[[S], Sequence[float]],
    since: float,
    until: float,
) -> list[Point]:
    """Only figures that were taken, so that the moment which a point opens shows them."""
    every = [(max(at, since), *(round(value, 1) for value in read(s))) for at, s in samples]
    changes = [next(same) for _, same in groupby(every, key=lambda point: point[1:])]
    kept = changes[:1]
    for _, step in groupby(changes[1:], key=lambda point: _part(point[0], since, until, STEPS)):
        points = list(step)
        highest = max(points, key=lambda point: point[1])
        kept += [highest, points[-1]] if highest is not points[-1] else [highest]
    return [*kept, (until, *kept[-1][1:])] if kept[-1][0] < until else kept


def _evictions(found: Sequence[tuple[float, int]], since: float, until: float) -> Chart:
    """A bar stands at its last eviction."""
    bars = (list(bar) for _, bar in groupby(found, lambda each: _part(each[0], since, until, BARS)))
    points: list[Point] = [(bar[-1][0], sum(number for _, number in bar)) for bar in bars]
    return Chart("Evictions", ("evicted",), points, tone="bad", is_bars=True)


def _part(at: float, since: float, until: float, parts: int) -> int:
    return int((at - since) * parts / (until - since or 1))


def _figure(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")
