"""Running totals of a cluster's evaluations, for the metrics.

They are part of the cluster's row and of each commit, so every process reports the same numbers,
and neither a restart nor pruning sets them back.
"""

from bisect import bisect_left
from collections.abc import Iterable

import msgspec

from schedweb.control.models import Cluster, Evaluation
from schedweb.explain.events import Event

BOUNDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0)  # seconds; the last bucket has no bound


class Totals(msgspec.Struct):
    failed: int = 0
    placements: int = 0
    evictions: int = 0
    seconds: float = 0
    buckets: list[int] = msgspec.field(default_factory=lambda: [0] * (len(BOUNDS) + 1))
    events: dict[str, int] = {}  # of a mirror, by reason

    @classmethod
    def of(cls, cluster: Cluster) -> "Totals":
        return msgspec.json.decode(cluster.totals, type=cls)

    @property
    def decided(self) -> int:
        return sum(self.buckets)


def count(cluster: Cluster, evaluation: Evaluation) -> None:
    """Add an attempt that has just ended to the locked row, which its write will store."""
    totals = Totals.of(cluster)
    if evaluation.status == "failed":
        totals.failed += 1
    else:
        totals.placements += evaluation.placements
        totals.evictions += evaluation.evictions
        totals.seconds += evaluation.seconds or 0
        totals.buckets[bisect_left(BOUNDS, evaluation.seconds or 0)] += 1
    cluster.totals = msgspec.json.encode(totals).decode()


def count_mirrored(
    cluster: Cluster, events: Iterable[Event], placements: int, evictions: int
) -> None:
    """Add what Nomad has done since the last refresh, likewise."""
    totals = Totals.of(cluster)
    totals.placements += placements
    totals.evictions += evictions
    for event in events:
        totals.events[event.reason] = totals.events.get(event.reason, 0) + event.subjects
    cluster.totals = msgspec.json.encode(totals).decode()
