"""A quick estimate of the cheapest nodes for the waiting work. The search then schedules it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from schedweb.advice.budget import check_time
from schedweb.advice.forecast.offers import Offer, Spreader, probe
from schedweb.advice.margin import NO_LOSS, Scenario
from schedweb.advice.shapes import MAX_ADDED
from schedweb.engine import (
    CPU,
    DEVICES,
    DISK,
    MEMORY,
    Floats,
    Ints,
    Mask,
    PlacementContext,
    Snapshot,
    estimates,
    queries,
)


@dataclass(slots=True)
class _Items:
    """Waiting allocations of one size that suit the same offers."""

    demand: Ints  # by resource
    most: Ints  # that one node takes, by offer
    number: int


def free_room(snapshot: Snapshot) -> Ints:
    """By resource (cpu, memory, disk, devices), then by node."""
    free = np.maximum(snapshot.nodes.capacity - snapshot.used, 0)
    return np.vstack([free[[CPU, MEMORY, DISK]], free[DEVICES:].sum(axis=0)])


def demand_of(context: PlacementContext) -> Ints:
    """By resource. The speed of whole cores is left out, since it depends on the node."""
    devices = sum(request.count for task in context.group.tasks for request in task.devices)
    return np.array([context.cpu, context.memory, context.group.disk, devices], np.int64)


def nodes_for(scenario: Scenario, offered: Sequence[Offer], spreader: Spreader) -> list[Offer]:
    """What to add for all that lacks a place there. It is empty if no offer would take any."""
    usable = [o for o in offered if scenario.domain == NO_LOSS or o.domain != scenario.domain]
    if not usable:
        return []
    snapshot, rows = probe(scenario.fork.snapshot, usable, scenario.fork.now)
    items = _waiting_items(scenario, snapshot, rows)
    return _pack(items, usable, free_room(snapshot)[:, rows], spreader, scenario.fork.deadline)


def _waiting_items(scenario: Scenario, snapshot: Snapshot, rows: Ints) -> list[_Items]:
    found: dict[tuple[bytes, bytes], _Items] = {}
    for (key, group), number in scenario.lacking.items():
        context = queries.waiting_context(snapshot, key, group)
        if context is None or context.job.is_system:
            continue
        most, demand = estimates.copies_per_node(context)[rows], demand_of(context)
        if most.any():
            kind = demand.tobytes(), most.tobytes()
            items = found.setdefault(kind, _Items(demand, np.zeros_like(most), 0))
            items.most += np.minimum(most, number)
            items.number += number
    return list(found.values())


def _pack(
    items: list[_Items],
    offered: Sequence[Offer],
    room: Ints,
    spreader: Spreader,
    deadline: float | None,
) -> list[Offer]:
    """Take the node that holds the most for its price, again and again.

    That can end in two small nodes where one large one is cheaper, so at each step the cheapest
    node that would hold all the rest is noted too.
    """
    weights = np.array([offer.weight for offer in offered])
    worth = np.array([_worth(each, room, weights) for each in items])
    order = np.argsort(-worth, kind="stable").tolist()
    items, worth = [items[n] for n in order], worth[order]
    left = np.array([each.number for each in items], np.int64)
    chosen: list[Offer] = []
    endings: list[list[Offer]] = []

    def emptiest(among: Mask) -> Offer:
        return spreader.emptiest(offered[n] for n in np.flatnonzero(among).tolist())

    while left.any() and len(chosen) <= MAX_ADDED:
        check_time(deadline)
        taken = _filled(items, left, room)
        if (whole := (taken == left[:, None]).all(axis=0)).any():
            cheapest = whole & (weights == weights[whole].min())
            endings.append([*chosen, emptiest(cheapest)])
        gains = worth @ taken / weights
        best = int(gains.argmax())
        pattern = taken[:, best]
        if not pattern.any():
            break
        equals = (taken == pattern[:, None]).all(axis=0) & (weights == weights[best])
        repeats = int((left[pattern > 0] // pattern[pattern > 0]).min())
        for _ in range(repeats := max(repeats - 1, 1)):  # the last may be a better ending
            chosen.append(spreader.add(emptiest(equals)))
        left = left - pattern * repeats
    return min([chosen, *endings], key=lambda each: sum(offer.weight for offer in each))


def _fitting(demand: Ints, room: Ints) -> Ints:
    asked = demand > 0
    fits: Ints = (room[asked] // demand[asked, None]).min(axis=0, initial=MAX_ADDED)
    return fits


def _worth(items: _Items, room: Ints, weights: Floats) -> float:
    """The least that one of them costs, on a node that is full of them."""
    fits = np.minimum(_fitting(items.demand, room), items.most)
    return float((weights[fits > 0] / fits[fits > 0]).min(initial=weights.max()))


def _filled(items: list[_Items], left: Ints, room: Ints) -> Ints:
    """How many of each one node of each offer takes, the dearest first."""
    taken = np.zeros((len(items), room.shape[1]), np.int64)
    for n in np.flatnonzero(left).tolist():
        taken[n] = np.minimum(np.minimum(_fitting(items[n].demand, room), items[n].most), left[n])
        room = room - items[n].demand[:, None] * taken[n]
    return taken
