"""What a failure records beside its verdicts: the nearest misses, and who was in the way."""

from collections import Counter

import numpy as np

from schedweb.domain.job import JobKey
from schedweb.engine.arrays import Mask
from schedweb.engine.fit import passing
from schedweb.engine.record import Check, Holder, KeptOut, NearMiss
from schedweb.engine.rules import judge, rule_of
from schedweb.engine.seeker import Seeker
from schedweb.engine.usage import Site, amounts

_MOST_MISSES = 5
_MOST_HOLDERS = 8


def near_misses(seeker: Seeker, checks: list[Check], suitable: Mask) -> list[NearMiss]:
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
    return [NearMiss(row, _holders(seeker, seeker.ledger.site(row))) for row in nearest]


def _holders(seeker: Seeker, site: Site) -> list[Holder]:
    reservations = seeker.ledger.snapshot.reservations
    tenants = [(a.job, a.group, a.priority, amounts(a.resources)) for a in site.allocations]
    for name, hold in site.holds:
        unused = dict(zip(("cpu", "memory", "disk"), site.unused(hold), strict=False))
        held = amounts(hold.resources) | unused
        tenants.append((JobKey.of_reservation(name), "", reservations[name].priority, held))
    holders: dict[tuple[JobKey, str], Holder] = {}
    for job, group, priority, held in tenants:
        holder = holders.setdefault((job, group), Holder(job, group, 0, priority, {}))
        holder.count += 1
        holder.holds = held | dict(Counter(holder.holds) + Counter(held))

    def share(holder: Holder) -> float:
        return sum(
            holder.holds.get(name, 0) / max(asked, 1) for name, asked in seeker.demand.items()
        )

    return sorted(holders.values(), key=lambda h: (-share(h), h.job, h.group))[:_MOST_HOLDERS]


def kept_out(seeker: Seeker, suitable: Mask) -> list[KeptOut]:
    """The reservations on the nodes that would fit if nothing were held there."""
    ledger = seeker.ledger
    reservations = ledger.snapshot.reservations
    rows = np.array([row for row in ledger.rows_holding(reservations) if suitable[row]], np.int64)
    if not len(rows):
        return []
    lifted = ledger.lift({name for name, r in reservations.items() if r.key != seeker.job.key})
    fitting = set(rows[passing(judge(seeker, rows))].tolist())
    blocking: dict[str, set[int]] = {}
    for row, held in lifted:
        ledger.put_back(row, held)
        if row in fitting:
            blocking.setdefault(held.reservation, set()).add(row)
    return [
        KeptOut(name, sorted(found), reservations[name].expires_at, reservations[name].gang)
        for name, found in sorted(blocking.items())
    ]
