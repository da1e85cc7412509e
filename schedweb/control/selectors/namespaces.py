"""What each namespace uses, against its quota and its share."""

from dataclasses import dataclass
from typing import NamedTuple

from schedweb.advice.forecast.costs import costs
from schedweb.advice.forecast.prices import Prices
from schedweb.control.models import Cluster
from schedweb.control.store.snapshots import indexed_snapshot
from schedweb.domain.errors import NotFound
from schedweb.domain.job import JobKey, is_alias
from schedweb.domain.namespace import QUOTA_RESOURCES, Namespace
from schedweb.engine import Usage, shares
from schedweb.explain.quotas import percentage, standing_text


class Meter(NamedTuple):
    resource: str
    used: int
    limit: int | None
    capacity: int  # the cluster's

    @property
    def is_over(self) -> bool:
        return self.limit is not None and self.used > self.limit

    @property
    def whole(self) -> int:
        return self.capacity if self.limit is None else self.limit

    @property
    def left(self) -> int:
        """Or, if it `is_over`, by how much."""
        return abs(self.whole - self.used)


@dataclass(frozen=True, slots=True)
class NamespaceUse:
    namespace: Namespace
    used: Usage
    capacity: Usage
    standing: shares.Standing

    @property
    def meters(self) -> list[Meter]:
        """Without GPUs where there are none to speak of."""
        limits = map(self.namespace.quota.limits.get, QUOTA_RESOURCES)
        every = map(Meter, QUOTA_RESOURCES, self.used, limits, self.capacity)
        return [m for m in every if m.resource != "gpus" or m.capacity or m.limit is not None]

    @property
    def tightest(self) -> Meter | None:
        """The limit that it is nearest to, or furthest over."""
        limited = (each for each in self.meters if each.limit is not None)
        return max(limited, key=lambda each: each.used / max(each.whole, 1), default=None)

    @property
    def share(self) -> str:
        return percentage(self.standing.share)

    @property
    def text(self) -> str:
        return standing_text(self.namespace.name, self.standing)


class Holder(NamedTuple):
    key: JobKey
    used: Usage


class Cost(NamedTuple):
    own: float
    cluster: float
    unpriced_nodes: int


def namespace_uses(cluster: Cluster) -> dict[str, NamespaceUse]:
    """By name, those that the reader may see. What each is due depends on the others too."""
    snapshot = indexed_snapshot(cluster).snapshot
    all_shares = shares.Shares(snapshot)
    standings = all_shares.standings()
    return {
        name: NamespaceUse(
            each, shares.used_by(snapshot, name), all_shares.capacity, standings[name]
        )
        for name, each in snapshot.all_namespaces.items()
        if cluster.shows(name) and not is_alias(name)
    }


def namespace_use(cluster: Cluster, name: str) -> NamespaceUse:
    if (use := namespace_uses(cluster).get(name)) is None:
        raise NotFound(f'There is no namespace "{name}".')
    return use


def namespace_holders(cluster: Cluster, use: NamespaceUse) -> list[Holder]:
    """Its jobs and reservations, by their use of the resource that it is shortest of."""
    held = shares.holders(indexed_snapshot(cluster).snapshot, use.namespace.name)
    resource = (use.tightest or use.standing).resource
    return sorted(
        map(Holder, held, held.values()), key=lambda h: (-getattr(h.used, resource), h.key)
    )


def namespace_cost(cluster: Cluster, name: str) -> Cost | None:
    """By the nodes' `meta.price`. None if no node has one."""
    snapshot = indexed_snapshot(cluster).snapshot
    if (today := costs(snapshot, Prices(snapshot, "", None))) is None:
        return None
    own = sum(each.cost for each in today.namespaces if each.namespace == name)
    return Cost(own, today.total, today.unpriced_nodes)
