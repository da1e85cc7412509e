"""Namespaces and node pools, with the limits and settings that they put on their jobs."""

import re
from fnmatch import fnmatchcase
from typing import Literal

from msgspec.structs import replace

from schedweb.domain.units import Units
from schedweb.domain.value import Value

NAMESPACE_NAME = re.compile(r"[a-zA-Z0-9-]{1,128}")
LEAST_WEIGHT, MOST_WEIGHT = 0.001, 1_000_000
RESOURCE_WORDS = {"cpu": "cpu", "memory": "memory", "gpus": "GPU"}  # each completes "... quota"
QUOTA_RESOURCES = tuple(RESOURCE_WORDS)


def resource_amount(resource: str, number: int, units: Units = Units.JOB_FILE) -> str:
    """`4,096 MB`, `2 GPUs`."""
    if resource == "gpus":
        return f"{number:,} GPU{'' if number == 1 else 's'}"
    return units.write(number, "MHz" if resource == "cpu" else "MB")


class Quota(Value, frozen=True):
    """The most that a namespace's work may take together. None is no limit."""

    cpu: int | None = None
    memory: int | None = None
    gpus: int | None = None

    @property
    def limits(self) -> dict[str, int]:
        return {n: limit for n in QUOTA_RESOURCES if (limit := getattr(self, n)) is not None}

    def __bool__(self) -> bool:
        return (self.cpu, self.memory, self.gpus) != (None, None, None)


class Permitted(Value, frozen=True):
    """Which drivers, network modes or pools may be used. A "*" stands for any text."""

    allowed: tuple[str, ...] | None = None  # None allows all that are not denied
    denied: tuple[str, ...] = ()

    def permits(self, name: str) -> bool:
        if _matches(name, self.denied):
            return False
        return self.allowed is None or _matches(name, self.allowed)


class Namespace(Value, frozen=True):
    """A job that uses what its namespace does not permit is refused. One over its quota waits."""

    name: str
    description: str = ""
    meta: dict[str, str] = {}
    drivers: Permitted = Permitted()
    network_modes: Permitted = Permitted()
    pools: Permitted = Permitted()
    default_pool: str = "default"  # of a job that names none; always permitted
    nomad_quota: str = ""  # the name of an Enterprise quota, which is not modelled
    # These two are schedweb's own, even in a mirror.
    quota: Quota = Quota()
    weight: float = 1  # for fair share

    def budgeted_like(self, other: "Namespace | None") -> "Namespace":
        return replace(self, quota=other.quota, weight=other.weight) if other else self


class NodePool(Value, frozen=True):
    """A pool that exists even without nodes. Its settings override the cluster's for its jobs."""

    name: str
    description: str = ""
    meta: dict[str, str] = {}
    strategy: Literal["binpack", "spread"] | None = None
    oversubscribe_memory: bool | None = None


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
