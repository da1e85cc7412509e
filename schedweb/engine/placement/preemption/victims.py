"""Whom to evict on one node."""

from itertools import groupby
from operator import ge, sub
from typing import Literal, NamedTuple

from schedweb.domain.allocation import Allocation
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.preemption.needs import Need, asked_and_free, ways_to_fit
from schedweb.engine.state.allocation_columns import LEAVING, amounts_of, level

# The worst victim's level, the number of victims, how many of the wanted allocations they make
# room for (negated, since more is better), and their size.
Cost = tuple[int, int, int, int]
NO_VICTIMS: Cost = (LEAVING, 0, -1, 0)


class Removal(NamedTuple):
    """Who must be gone from a node for the allocation to fit."""

    cost: Cost
    victims: list[Allocation]
    leaving: list[Allocation]  # on their way out already, so they cost nothing
    short: dict[str, int]


def max_priority(context: PlacementContext) -> int:
    """The highest priority that the job may evict."""
    return context.job.priority - max(context.policy.priority_gap, 1)


def protection(
    context: PlacementContext, allocation: Allocation
) -> Literal["same-job", "priority", "reservation"] | None:
    """Why an allocation may not be evicted for this job, if it may not."""
    if allocation.job == context.job.key:
        return "same-job"
    if allocation.priority > max_priority(context):
        return "priority"
    reservation = context.proposed.snapshot.reservations.get(allocation.reservation)
    if reservation and any(hold.id == allocation.hold_id for hold in reservation.holds):
        return "reservation"  # its room would only go back to the hold
    return None


def size(context: PlacementContext, allocation: Allocation) -> int:
    """Its cpu and memory, each weighed by how much of it the job asks for."""
    held = allocation.resources
    return held.cpu * context.memory + held.memory * max(context.cpu, 1)


def cheapest_removal(context: PlacementContext, row: int, wanted: int = 1) -> Removal | None:
    """None means that evicting everyone who may be evicted would not do."""
    highest = max_priority(context)
    lower = (a for a in context.proposed.occupancy(row).allocations if a.priority <= highest)
    evictable = [allocation for allocation in lower if not protection(context, allocation)]
    if not evictable:
        return None
    evictable.sort(key=lambda a: (level(a), -a.created_at, -a.index, a.id))
    removals = (
        _removal(context, row, needs, evictable, wanted) for needs in ways_to_fit(context, row)
    )
    return min(filter(None, removals), key=lambda removal: removal.cost, default=None)


def _removal(
    context: PlacementContext, row: int, needs: list[Need], evictable: list[Allocation], wanted: int
) -> Removal | None:
    frees = {a.id: [need.freed_by(a.resources) for need in needs] for a in evictable}
    short = [need.short for need in needs]
    taken: list[Allocation] = []
    for band_level, members in groupby(evictable, level):
        band = [a for a in members if any(frees[a.id])]
        while band and (band_level == LEAVING or max(short) > 0):
            victim = band[0] if band_level == LEAVING else _next_victim(context, band, frees, short)
            band.remove(victim)
            taken.append(victim)
            short = list(map(sub, short, frees[victim.id]))
    if not taken or max(short) > 0:
        return None

    for victim in taken[::-1]:
        if all(lack + freed <= 0 for lack, freed in zip(short, frees[victim.id], strict=True)):
            taken.remove(victim)
            short = [lack + freed for lack, freed in zip(short, frees[victim.id], strict=True)]
    victims = [a for a in taken if a.desired == "run"]
    room = _room_without(context, row, taken, wanted) if victims and wanted > 1 else 1
    cost = (
        max(map(level, taken)),
        len(victims),
        -room,
        sum(size(context, victim) for victim in victims),
    )
    lacking: dict[str, int] = {}
    for need in needs:
        lacking[need.rule] = lacking.get(need.rule, 0) + need.short
    return Removal(cost, victims, [a for a in taken if a.desired != "run"], lacking)


def _room_without(context: PlacementContext, row: int, gone: list[Allocation], wanted: int) -> int:
    """How many of the wanted allocations the node's amounts would then take."""
    asked, free = (each[:, 0] for each in asked_and_free(context, slice(row, row + 1)))
    for allocation in gone:
        free += amounts_of(allocation.resources)
    return min(wanted, int((free[asked > 0] // asked[asked > 0]).min()))


def _next_victim(
    context: PlacementContext,
    band: list[Allocation],
    frees: dict[str, list[int]],
    short: list[int],
) -> Allocation:
    """The smallest that covers what is still short, else the one that covers most.

    The band is newest first, and `min` and `max` keep the first of equals.
    """
    if covering := [a for a in band if all(map(ge, frees[a.id], short))]:
        return min(covering, key=lambda allocation: size(context, allocation))

    def coverage(allocation: Allocation) -> float:
        parts = zip(frees[allocation.id], short, strict=True)
        return sum(min(freed / lack, 1) for freed, lack in parts if lack > 0)

    return max(band, key=coverage)
