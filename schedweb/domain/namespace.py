"""Namespaces and node pools, with the limits and settings that they put on their jobs."""

import re
from fnmatch import fnmatchcase
from typing import Literal

from schedweb.domain.value import Value

NAMESPACE_NAME = re.compile(r"[a-zA-Z0-9-]{1,128}")


class Permitted(Value, frozen=True):
    """Which drivers, network modes or pools may be used. A "*" stands for any text."""

    allowed: tuple[str, ...] | None = None  # None allows all that are not denied
    denied: tuple[str, ...] = ()

    def permits(self, name: str) -> bool:
        if _matches(name, self.denied):
            return False
        return self.allowed is None or _matches(name, self.allowed)


class Namespace(Value, frozen=True):
    """A job that breaks its namespace's limits is refused. The limits filter no nodes."""

    name: str
    description: str = ""
    meta: dict[str, str] = {}
    drivers: Permitted = Permitted()
    network_modes: Permitted = Permitted()
    pools: Permitted = Permitted()
    default_pool: str = "default"  # of a job that names none; always permitted
    nomad_quota: str = ""  # the name of an Enterprise quota, which is not modelled


class NodePool(Value, frozen=True):
    """A pool that exists even without nodes. Its settings override the cluster's for its jobs."""

    name: str
    description: str = ""
    meta: dict[str, str] = {}
    strategy: Literal["binpack", "spread"] | None = None
    oversubscribe_memory: bool | None = None


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
