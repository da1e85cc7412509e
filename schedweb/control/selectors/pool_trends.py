"""When each pool fills, from its samples."""

from schedweb.advice.forecast.trend import DAY, MOST_DAYS, PoolTrend, Usage, pool_trend
from schedweb.control.models import Cluster
from schedweb.control.selectors.trends import pool_samples

_RESOURCES = ("cpu", "memory", "devices")


def trend_of(cluster: Cluster, pool: str) -> PoolTrend:
    now = cluster.now
    # A sample holds until the next, so the oldest may be from before the history that is kept.
    since = now - min(MOST_DAYS, cluster.retention_days) * DAY
    history = [
        Usage(
            max(at, since),
            {name: getattr(sample, name) for name in _RESOURCES},
            {name: getattr(sample, f"{name}_capacity") for name in _RESOURCES},
        )
        for at, sample in pool_samples(cluster, pool, since, now)
    ]
    return pool_trend(pool, history, now)
