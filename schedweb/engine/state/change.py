"""What one step does to a cluster."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import Job, JobKey
from schedweb.domain.node import Node
from schedweb.domain.policy import Policy
from schedweb.domain.queue import Trigger, Waiting
from schedweb.domain.reservation import Reservation
from schedweb.domain.value import Value
from schedweb.domain.volume import Volume, VolumeKey
from schedweb.engine.state.kinds import KINDS, K, Kind, V

_KIND_OF_TYPE = {kind.type: kind for kind in KINDS}
_REMOVALS = {kind.removals for kind in KINDS if kind.removals}


class Change:
    """Whole new values for whatever changed. Removals come first when it is applied.

    It has a dict for each of `KINDS`. `put`, `remove`, `written` and `removed` serve every kind;
    the annotations below give types to the attributes that code reads by name.
    """

    nodes: dict[str, Node]
    removed_nodes: set[str]
    jobs: dict[tuple[JobKey, int], Job]  # by key and version
    purged_jobs: set[JobKey]  # with their versions and deployments
    allocations: dict[str, Allocation]
    deployments: dict[str, Deployment]
    reservations: dict[str, Reservation]
    waiting: dict[JobKey, Waiting | None]  # None ends the wait
    volumes: dict[VolumeKey, Volume | None]

    def __init__(self, policy: Policy | None = None, **parts: Collection[Any]) -> None:
        self.policy = policy
        self.triggers: list[Trigger] = []
        for kind in KINDS:
            setattr(self, kind.name, {})
        for name in _REMOVALS:
            setattr(self, name, set())
        for name, part in parts.items():
            if not hasattr(self, name):
                raise TypeError(f"A change has no {name}.")
            setattr(self, name, part)

    @classmethod
    def of(cls, *values: Value) -> "Change":
        change = cls()
        change.put(*values)
        return change

    @classmethod
    def combined(cls, changes: Iterable["Change"]) -> "Change":
        change = cls()
        for later in changes:
            change.absorb(later)
        return change

    def put(self, *values: Value) -> None:
        """Take triggers, and values of any kind."""
        for value in values:
            if kind := _KIND_OF_TYPE.get(type(value)):
                getattr(self, kind.name)[kind.key(value)] = value
            elif not isinstance(value, Trigger):
                raise TypeError(f"{type(value).__name__} is not one of the kinds of state.")
            elif value not in self.triggers[-8:]:  # repeats come in runs
                self.triggers.append(value)

    def remove(self, kind: Kind[Any, Any], key: Hashable) -> None:
        """For a kind that belongs to a job, `key` is the job's, and the job is purged."""
        if not kind.removable:
            raise TypeError(f"A change cannot remove {kind.name}.")
        if kind.removals:
            self._remove_all(kind.removals, {key})
        else:
            getattr(self, kind.name)[key] = None

    def written(self, kind: Kind[K, V]) -> list[V]:
        return [value for value in getattr(self, kind.name).values() if value is not None]

    def removed(self, kind: Kind[Any, Any]) -> list[Any]:
        """The keys that `remove` would be given."""
        if kind.removals:
            return list(getattr(self, kind.removals))
        return [key for key, value in getattr(self, kind.name).items() if value is None]

    def touches(self, kind: Kind[Any, Any]) -> bool:
        return bool(getattr(self, kind.name) or (kind.removals and getattr(self, kind.removals)))

    def absorb(self, later: "Change") -> None:
        """Become this change followed by `later`."""
        self.policy = later.policy or self.policy
        self.triggers += later.triggers
        for name in _REMOVALS:
            if keys := getattr(later, name):
                self._remove_all(name, keys)
        for kind in KINDS:
            if values := getattr(later, kind.name):
                getattr(self, kind.name).update(values)

    def _remove_all(self, removals: str, keys: Collection[Hashable]) -> None:
        """Add to a set of removals, and forget the values written so far that they remove."""
        getattr(self, removals).update(keys)
        for kind in (kind for kind in KINDS if kind.removals == removals):
            values, job_of = getattr(self, kind.name), kind.job
            for key in [k for k, v in values.items() if job_of(v) in keys] if job_of else keys:
                values.pop(key, None)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Change) and vars(self) == vars(other)

    def __repr__(self) -> str:
        parts = (f"{name}={part!r}" for name, part in vars(self).items() if part)
        return f"Change({', '.join(parts)})"
