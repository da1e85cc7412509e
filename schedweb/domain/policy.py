"""A cluster's scheduling settings."""

from typing import Literal

from schedweb.domain.job import JobType
from schedweb.domain.value import Value

Mode = Literal["simulated", "reported", "mirror"]
Strategy = Literal["binpack", "spread", "random", "tight"]


class Policy(Value, frozen=True):
    """A cluster's settings for scheduling."""

    mode: Mode = "simulated"
    strategy: Strategy = "binpack"
    seed: int = 0  # for the strategy `random`
    preempt: tuple[JobType, ...] = ("system",)  # the types of job that may evict
    priority_gap: int = 10  # at least 1, so that no chain of evictions can loop
    oversubscribe_memory: bool = False
