"""A cluster's scheduling settings."""

from typing import Literal

from msgspec.structs import fields, replace

from schedweb.domain.job import DEFAULT_MAX_PRIORITY, MAX_PRIORITY, JobType
from schedweb.domain.namespace import NodePool
from schedweb.domain.server import Server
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
    max_priority: int = DEFAULT_MAX_PRIORITY  # of a job that is submitted
    fair_share: bool = False

    # The fields from here on say where the cluster came from, and are not for users to set.
    server: Server | None = None
    # How to read a volume's absence. "declared": CSI volumes are checked only if the cluster has
    # any. "read": all of Nomad's were read. "hidden": the token could not read them.
    volumes: Literal["declared", "read", "hidden"] = "declared"
    as_nomad: bool = False  # set on the copy of a mirror that advice works on
    unseen: tuple[str, ...] = ()  # what could not be read of a mirror's Nomad, each as a clause

    @property
    def settings(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in POLICY_SETTINGS}

    @property
    def predicts_nomad(self) -> bool:
        """Whether to decide as Nomad would, where it and schedweb differ."""
        return self.as_nomad or self.mode == "mirror"

    @property
    def shares_fairly(self) -> bool:
        return self.fair_share and not self.predicts_nomad

    @property
    def priority_limit(self) -> int:
        """A priority above this is certain to be refused."""
        is_known = self.server is None or self.server.sees_max_priority
        return self.max_priority if is_known else MAX_PRIORITY

    def simulated(self) -> "Policy":
        """For a copy on which what is placed runs at once, and that predicts the same scheduler."""
        return replace(self, mode="simulated", as_nomad=self.predicts_nomad)

    def in_pool(self, pool: NodePool | None) -> "Policy":
        """The settings for a job of that pool."""
        if pool is None:
            return self
        burst = pool.oversubscribe_memory
        return replace(
            self,
            strategy=pool.strategy or self.strategy,
            oversubscribe_memory=self.oversubscribe_memory if burst is None else burst,
        )


_FIELDS = [field.name for field in fields(Policy)]
POLICY_SETTINGS = tuple(_FIELDS[: _FIELDS.index("server")])
