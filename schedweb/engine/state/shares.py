"""Namespaces against their quotas, and against each other."""

from typing import NamedTuple

import numpy as np

from schedweb.domain.job import JobKey
from schedweb.domain.namespace import QUOTA_RESOURCES, Quota
from schedweb.engine.state.namespace_usage import NOTHING, Usage, total, unused
from schedweb.engine.state.occupancy import CPU, MEMORY
from schedweb.engine.state.snapshot import Snapshot


def namespace_of(snapshot: Snapshot, key: JobKey) -> str:
    """Whose work it counts as. Empty for a reservation that is not one namespace's."""
    if not key.is_reservation:
        return key.namespace
    reservation = snapshot.reservations.get(key.id)
    return reservation.namespace if reservation else ""


def enforced_quota(snapshot: Snapshot, namespace: str) -> Quota | None:
    """None if it has no limit, or if Nomad decides: a quota is then only a budget."""
    found = snapshot.namespaces.get(namespace)
    return found.quota if found and found.quota and not snapshot.policy.predicts_nomad else None


def reserved(snapshot: Snapshot, namespace: str) -> dict[JobKey, Usage]:
    """What its reservations hold unused. Placeholders are given under their gang's key."""
    return {
        each.gang or each.key: total(
            unused(hold, snapshot.occupancy(hold.node_id).allocations) for hold in each.holds
        )
        for each in snapshot.reservations.values()
        if each.holds and each.namespace == namespace
    }


def used_by(snapshot: Snapshot, namespace: str) -> Usage:
    allocated = snapshot.allocated_usage.totals.get(namespace, NOTHING)
    if not snapshot.reservations:
        return allocated
    return total([allocated, *reserved(snapshot, namespace).values()])


def holders(snapshot: Snapshot, namespace: str) -> dict[JobKey, Usage]:
    """Its jobs and reservations, with what each counts for."""
    found = dict(snapshot.allocated_usage.by_job.get(namespace, {}))
    for key, amounts in reserved(snapshot, namespace).items():
        found[key] = found.get(key, NOTHING).plus(amounts)
    return found


def quota_inputs_changed(namespace: str, before: Snapshot, after: Snapshot) -> bool:
    quota = enforced_quota(after, namespace)
    if quota != enforced_quota(before, namespace):
        return True
    return quota is not None and used_by(before, namespace) != used_by(after, namespace)


class Standing(NamedTuple):
    """A namespace's dominant share of the cluster, beside the share that its weight is due."""

    resource: str  # of which it has the largest part
    share: float
    due: float  # among the namespaces that use or want something


class Shares:
    """Each namespace's dominant share for its weight. The lowest is served first."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self.capacity = snapshot, _capacity(snapshot)
        self._used: dict[str, Usage] = {}

    def weighted(self, namespace: str) -> float:
        return max(self._parts(namespace)) / self._weight(namespace)

    def charge(self, namespace: str, each: Usage, number: int) -> None:
        """Count allocations that have been promised and are not yet placed."""
        self._used[namespace] = self._usage(namespace).plus(each, number)

    def steps_to_pass(self, namespace: str, each: Usage, weighted: float) -> int | None:
        """How many more allocations take it past that weighted share. None if none would."""
        share = weighted * self._weight(namespace)
        amounts = zip(self.capacity, self._usage(namespace), each, strict=True)
        steps = (int((share * whole - used) // one) + 1 for whole, used, one in amounts if one)
        return min(steps, default=None)

    def standings(self) -> dict[str, Standing]:
        snapshot = self._snapshot
        active = {name for name, used in snapshot.allocated_usage.totals.items() if any(used)}
        active |= {each.namespace for each in snapshot.reservations.values()}
        active |= {key.namespace for key in snapshot.waiting if not key.is_reservation}
        active.discard("")
        weights, found = sum(map(self._weight, active)), {}
        for name in sorted(active | snapshot.all_namespaces.keys()):
            parts, weight = self._parts(name), self._weight(name)
            due = weight / (weights if name in active else weights + weight)
            found[name] = Standing(QUOTA_RESOURCES[parts.index(max(parts))], max(parts), due)
        return found

    def _parts(self, namespace: str) -> list[float]:
        pairs = zip(self._usage(namespace), self.capacity, strict=True)
        return [used / whole if whole else 0.0 for used, whole in pairs]

    def _usage(self, namespace: str) -> Usage:
        if namespace not in self._used:
            self._used[namespace] = used_by(self._snapshot, namespace)
        return self._used[namespace]

    def _weight(self, namespace: str) -> float:
        declared = self._snapshot.namespaces.get(namespace)
        return declared.weight if declared else 1


def _capacity(snapshot: Snapshot) -> Usage:
    """That of the nodes which are not down."""
    nodes = snapshot.nodes
    gpus = nodes.numbers("gpus", lambda node: node.gpu_count)
    amounts = np.vstack([nodes.capacity[[CPU, MEMORY]], gpus])
    return Usage(*(amounts @ nodes.states.where(lambda state: state != "down")).tolist())
