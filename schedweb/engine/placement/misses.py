"""What a failure records beside its verdicts: the nearest misses, and who was in the way."""

from collections import defaultdict

import numpy as np

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.reservation import Reservation
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.fit import passing
from schedweb.engine.placement.rules import judge, rule_of
from schedweb.engine.record.entries import Check, Holder, KeptOut, NearMiss
from schedweb.engine.state.arrays import Mask
from schedweb.engine.state.occupancy import NodeOccupancy, amounts

_MOST_MISSES = 5
_MOST_HOLDERS = 8


def near_misses(context: PlacementContext, checks: list[Check], suitable: Mask) -> list[NearMiss]:
    """The suitable nodes that lack the smallest share of what is asked."""
    rows = np.flatnonzero(suitable)
    distance = np.zeros(len(rows))
    for check in checks:
        if rule_of(check).stage == "shortage" and check.failed.any():
            share = 1 - check.amounts[rows] / check.needed if check.amounts is not None else 1
            distance += check.failed[rows] * share
    if len(rows) > _MOST_MISSES:  # sorting only the nearest is much quicker than sorting all
        near = distance <= np.partition(distance, _MOST_MISSES)[_MOST_MISSES]
        rows, distance = rows[near], distance[near]
    nearest = rows[np.argsort(distance, kind="stable")[:_MOST_MISSES]].tolist()
    return [NearMiss(row, _holders(context, context.proposed.occupancy(row))) for row in nearest]


def _holders(context: PlacementContext, occupancy: NodeOccupancy) -> list[Holder]:
    """The groups and reservations on a node that use most of what is asked for."""
    by_group: dict[tuple[JobKey, str], list[Allocation]] = defaultdict(list)
    for allocation in occupancy.allocations:
        by_group[allocation.job, allocation.group].append(allocation)
    holders = [
        Holder(job, group, len(own), own[0].priority, amounts(*[a.resources for a in own]))
        for (job, group), own in by_group.items()
    ]
    reservations = context.proposed.snapshot.reservations
    holders += [
        _reservation_holder(reservations[name], occupancy) for name in dict(occupancy.holds)
    ]
    asked = [(name, max(amount, 1)) for name, amount in context.demand.items()]

    def largest_first(holder: Holder) -> tuple[float, JobKey, str]:
        share = 0.0
        for name, amount in asked:
            share += holder.holds.get(name, 0) / amount
        return -share, holder.job, holder.group

    return sorted(holders, key=largest_first)[:_MOST_HOLDERS]


def _reservation_holder(reservation: Reservation, occupancy: NodeOccupancy) -> Holder:
    """A reservation's holds, less what its owners' allocations already use of them."""
    holds = [hold for name, hold in occupancy.holds if name == reservation.name]
    unused = map(sum, zip(*map(occupancy.unused, holds), strict=True))
    held = amounts(*(hold.resources for hold in holds))
    held.update(zip(("cpu", "memory", "disk"), unused, strict=False))
    return Holder(reservation.key, "", len(holds), reservation.priority, held)


def reserved(context: PlacementContext, checks: list[Check]) -> list[KeptOut]:
    """As `kept_out`, for a placement that may have succeeded on another node."""
    if not context.proposed.snapshot.reservations:
        return []
    return kept_out(context, passing(checks, shortages=False) & ~passing(checks))


def kept_out(context: PlacementContext, suitable: Mask) -> list[KeptOut]:
    """The reservations on the nodes that would fit if nothing were held there."""
    proposed = context.proposed
    reservations = proposed.snapshot.reservations
    rows = np.array([row for row in proposed.rows_holding(reservations) if suitable[row]], np.int64)
    if not len(rows):
        return []
    lifted = proposed.lift({name for name, r in reservations.items() if r.key != context.job.key})
    fitting = set(rows[passing(judge(context, rows))].tolist())
    blocking: dict[str, set[int]] = {}
    for row, held in lifted:
        proposed.put_back(row, held)
        if row in fitting:
            blocking.setdefault(held.reservation, set()).add(row)
    return [
        KeptOut(name, sorted(found), reservations[name].expires_at, reservations[name].gang)
        for name, found in sorted(blocking.items())
    ]
