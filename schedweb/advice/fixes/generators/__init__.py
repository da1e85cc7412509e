"""Generators of fixes. Each reads a trial that fell short and yields candidates, smallest first."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from schedweb.advice.fixes.candidates import CandidateFix
from schedweb.advice.fixes.generators import (
    amounts,
    canaries,
    cluster,
    constraints,
    ports,
    priority,
    quota,
    scope,
    volumes,
)
from schedweb.advice.fixes.trials import Trial


class FixGenerator(NamedTuple):
    candidates: Callable[[Trial], Iterator[CandidateFix]]
    most: int = 1  # how many of its fixes are offered


# Those that replace running allocations take a whole rollout to try, so they come last.
GENERATORS = (
    FixGenerator(constraints.correct, 2),
    FixGenerator(volumes.correct_source, 2),
    FixGenerator(constraints.drop, 3),
    FixGenerator(constraints.share_hosts),
    FixGenerator(scope.add_datacenters, 2),
    FixGenerator(scope.change_pool),
    FixGenerator(amounts.lower_count),
    FixGenerator(quota.raise_quota),
    FixGenerator(cluster.make_eligible),
    FixGenerator(cluster.release, 2),
    FixGenerator(cluster.add_nodes),
    FixGenerator(priority.raise_priority),
    FixGenerator(canaries.fewer),
    FixGenerator(canaries.none),
    FixGenerator(ports.make_dynamic),
    FixGenerator(amounts.less_memory),
    FixGenerator(amounts.less_cpu),
    FixGenerator(amounts.less_disk),
    FixGenerator(amounts.fewer_cores),
    FixGenerator(amounts.fewer_devices),
)
