"""The least that any purchase from the same offers could cost, even if all work could move.

Work that suits only some nodes must fit on them. What the present ones cannot hold, in any one
resource or in copies of one group, must be bought among the offers that suit it.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from schedweb.advice.budget import check_time
from schedweb.advice.forecast.offers import Offer, probe
from schedweb.advice.forecast.packing import demand_of, free_room
from schedweb.advice.fork import Fork
from schedweb.advice.margin import Scenario
from schedweb.engine import Change, Floats, Ints, Mask, Snapshot, estimates, queries

_PRICE_STEPS = 10**6  # in one unit of a price


class Bound(NamedTuple):
    nodes: int
    cost: float | None  # None unless every offer has a price


class _Work(NamedTuple):
    """The groups that suit the same nodes."""

    suits: Mask
    demand: Ints  # by resource
    copies: list[tuple[int, Ints]]  # of each group: how many it has, and each node could take


class _Need(NamedTuple):
    offers: Mask
    nodes: int
    cost: float


def lower_bound(baseline: Fork, scenarios: Iterable[Scenario], offered: Sequence[Offer]) -> Bound:
    """For placing as much as those scenarios have placed."""
    system = Change.of(*(job for job in baseline.snapshot.jobs.values() if job.type == "system"))
    empty, rows = probe(baseline.snapshot.emptied().apply(system), offered, baseline.now)
    is_old = np.ones(len(empty.nodes), np.bool_)
    is_old[rows] = False
    room, prices = free_room(empty), np.array([offer.price or 0.0 for offer in offered])
    nodes, cost = 0, 0.0
    for scenario in scenarios:
        lost = {node.id for node in scenario.lost}
        up = np.array([node.id not in lost for node in empty.nodes], np.bool_)
        work = _placed_work(baseline, scenario.fork.snapshot, empty, up)
        needs = [_need(each, work, room, is_old, rows, prices) for each in work]
        nodes = max(nodes, sum(need.nodes for need in _apart(needs, "nodes")))
        cost = max(cost, sum(need.cost for need in _apart(needs, "cost")))
    return Bound(nodes, None if any(o.price is None for o in offered) else round(cost, 6))


def _placed_work(baseline: Fork, placed: Snapshot, empty: Snapshot, up: Mask) -> list[_Work]:
    found: dict[bytes, _Work] = {}
    for key, job in placed.jobs.items():
        check_time(baseline.deadline)
        live = [a for a in placed.allocations_of(key).values() if a.is_serving and not a.canary]
        before = [a for a in baseline.snapshot.allocations_of(key).values() if a.live]
        for context in () if job.is_system or not live else queries.group_contexts(empty, job):
            group = context.group
            if any(v.per_alloc or v.sticky for v in (*group.volumes, *group.csi_volumes)):
                continue  # each index suits other nodes
            copies = estimates.copies_per_node(context) * up
            suits = copies > 0
            rows = (empty.nodes.row.get(a.node_id) for a in before if a.group == group.name)
            elsewhere = sum(row is None or bool(up[row] and not suits[row]) for row in rows)
            alike = (a.group == group.name and a.fingerprint == group.fingerprint for a in live)
            if (number := sum(alike) - elsewhere) > 0:
                work = found.setdefault(suits.tobytes(), _Work(suits, np.zeros(4, np.int64), []))
                work.demand[:] += demand_of(context) * number
                work.copies.append((number, np.minimum(copies, number)))
    return list(found.values())


def _need(
    work: _Work, every: list[_Work], room: Ints, is_old: Mask, rows: Ints, prices: Floats
) -> _Need:
    within = sum(other.demand for other in every if not (other.suits & ~work.suits).any())
    amounts = [*zip(np.asarray(within).tolist(), room * work.suits, strict=True), *work.copies]
    nodes, cost = 0, 0.0
    for wanted, each in amounts:
        excess, sizes = wanted - int(each[is_old].sum()), each[rows]
        if excess > 0 and (helps := sizes > 0).any():
            fewest = -(-excess // int(sizes.max()))
            by_rate = excess * float((prices[helps] / sizes[helps]).min())
            least = max(by_rate, fewest * float(prices[helps].min()))
            nodes, cost = max(nodes, fewest), max(cost, _payable(least, prices[helps]))
    return _Need(work.suits[rows], nodes, cost)


def _payable(amount: float, prices: Floats) -> float:
    """Rounded up, since any sum of those prices is a multiple of their greatest common divisor."""
    step = math.gcd(*{round(price * _PRICE_STEPS) for price in prices.tolist()}) / _PRICE_STEPS
    return math.ceil(amount / step - 1e-9) * step if step else amount


def _apart(needs: list[_Need], by: str) -> list[_Need]:
    """The largest needs that share no offer, so that they add up."""
    chosen: list[_Need] = []
    for need in sorted(needs, key=lambda need: -getattr(need, by)):
        if need.nodes and not any((need.offers & other.offers).any() for other in chosen):
            chosen.append(need)
    return chosen
