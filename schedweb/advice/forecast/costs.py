"""What the cluster costs today, shared out by the room that each job takes.

A node's price is split evenly over its cpu, its memory and any devices, and each part goes to
the work that takes it. The rest is idle.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from schedweb.advice.forecast.prices import Prices
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.engine import Snapshot, amounts
from schedweb.explain.words import OutputValue, count, money, sentences

MOST_JOBS = 200


class NamespaceCost(OutputValue, frozen=True):
    namespace: str
    cost: float


class JobCost(OutputValue, frozen=True):
    namespace: str
    job: str
    cost: float

    @property
    def key(self) -> JobKey:
        return JobKey(self.namespace, self.job)


class PoolCost(OutputValue, frozen=True):
    pool: str
    nodes: int
    cost: float
    idle: float


class Costs(OutputValue, frozen=True):
    total: float
    idle: float  # with the nodes that are down
    reserved: float  # held by reservations, and taken by no owner
    unpriced_nodes: int  # which count in none of these figures, nor does their work
    pools: list[PoolCost]
    namespaces: list[NamespaceCost]
    jobs: list[JobCost]  # the dearest
    job_count: int

    @property
    def summary(self) -> str:
        held = f" and {money(self.reserved)} is reserved" if self.reserved else ""
        unpriced = f"That leaves out {count(self.unpriced_nodes, 'node')} with no price."
        return sentences(
            f"Today it costs {money(self.total)}, of which {money(self.idle)} is idle{held}.",
            unpriced if self.unpriced_nodes else "",
        )


def costs(snapshot: Snapshot, prices: Prices) -> Costs | None:
    """None if no node has a price."""
    priced = [(node, price) for node in snapshot.nodes if (price := prices.of(node)) is not None]
    if not priced:
        return None
    by_job: dict[JobKey, float] = defaultdict(float)
    total: dict[str, float] = defaultdict(float)
    idle: dict[str, float] = defaultdict(float)
    for node, price in priced:
        shares = list(_shares(snapshot, node))
        taken = sum(share for _, share in shares)
        for key, share in shares:
            by_job[key] += price * share / max(taken, 1)  # a mirror's node can be overcommitted
        total[node.pool] += price
        idle[node.pool] += price * max(1 - taken, 0)
    by_namespace: dict[str, float] = defaultdict(float)
    dearest = sorted(by_job.items(), key=lambda each: (-each[1], each[0]))
    jobs = [JobCost(*key, _rounded(cost)) for key, cost in dearest if not key.is_reservation]
    for key, cost in dearest:
        if not key.is_reservation:
            by_namespace[key.namespace] += cost
    nodes = Counter(node.pool for node, _ in priced)
    namespaces = sorted(by_namespace.items(), key=lambda each: (-each[1], each[0]))
    return Costs(
        total=_rounded(sum(total.values())),
        idle=_rounded(sum(idle.values())),
        reserved=_rounded(sum(cost for key, cost in dearest if key.is_reservation)),
        unpriced_nodes=len(snapshot.nodes) - len(priced),
        pools=[PoolCost(p, nodes[p], _rounded(total[p]), _rounded(idle[p])) for p in sorted(total)],
        namespaces=[NamespaceCost(name, _rounded(cost)) for name, cost in namespaces],
        jobs=jobs[:MOST_JOBS],
        job_count=len(jobs),
    )


def _shares(snapshot: Snapshot, node: Node) -> Iterator[tuple[JobKey, float]]:
    offered = {
        "cpu": node.offered["cpu"],
        "memory": node.offered["memory"],
        "devices": sum(len(group.ids) for group in node.devices),
    }
    parts = {name: amount for name, amount in offered.items() if amount}

    def share(taken: Mapping[str, int]) -> float:
        return sum(taken.get(name, 0) / amount / len(parts) for name, amount in parts.items())

    allocations, holds = snapshot.occupancy(node.id)
    for allocation in allocations:
        yield allocation.job, share(amounts(allocation.resources))
    for reservation, hold in holds:
        drawn = amounts(*(a.resources for a in allocations if a.hold_id == hold.id))
        unused = Counter(amounts(hold.resources)) - Counter(drawn)
        yield JobKey.of_reservation(reservation), share(unused)


def _rounded(amount: float) -> float:
    return round(amount, 6)
