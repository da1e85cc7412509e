"""The remedies. Each looks at a trial that fell short and offers levers, the smallest first."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from schedweb.advice.fixes.candidates import CandidateFix
from schedweb.advice.fixes.remedies import amounts, cluster, constraints, ports, priority, scope
from schedweb.advice.fixes.trials import Trial


class Remedy(NamedTuple):
    candidates: Callable[[Trial], Iterator[CandidateFix]]
    most: int = 1  # how many of its fixes are offered


# Those that replace running allocations take a whole rollout to try, so they come last.
REMEDIES = (
    Remedy(constraints.correct, 2),
    Remedy(constraints.drop, 3),
    Remedy(constraints.share_hosts),
    Remedy(scope.add_datacenters, 2),
    Remedy(scope.change_pool),
    Remedy(amounts.lower_count),
    Remedy(cluster.make_eligible),
    Remedy(cluster.release, 2),
    Remedy(cluster.add_nodes),
    Remedy(priority.raise_priority),
    Remedy(ports.make_dynamic),
    Remedy(amounts.less_memory),
    Remedy(amounts.less_cpu),
    Remedy(amounts.less_disk),
    Remedy(amounts.fewer_cores),
    Remedy(amounts.fewer_devices),
)
