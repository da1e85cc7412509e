"""How far a group's allocations are from the spread that its job asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from schedweb.advice.selection import domains, target_of
from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.job import Group, Job, Spread
from schedweb.engine import Floats, Ints, Mask, Snapshot, queries

OTHERS = "(others)"
NOT_SET = "(not set)"
_OVER_NODES = Spread("${node.unique.name}")  # what the anti-affinity of every job aims at


@dataclass(frozen=True)
class Balance:
    """One group under one spread. A *share* is a value of the attribute, or several together."""

    spread: Spread
    shares: list[str]
    share_of: Ints  # by node
    counts: Floats  # by share
    desired: Floats

    @property
    def misplaced(self) -> int:
        """The fewest moves after which every share is within one of its desired count."""
        due = self.desired.round(6)
        over, under = self.counts - np.ceil(due), np.floor(due) - self.counts
        return int(max(over.clip(0).sum(), under.clip(0).sum()))

    def moved(self, source: int, target: int) -> "Balance":
        """Once an allocation has gone from one row to the other."""
        counts = self.counts.copy()
        counts[self.share_of[source]] -= 1
        counts[self.share_of[target]] += 1
        return replace(self, counts=counts)

    def imbalance(self, change: int = 0) -> Floats:
        """By share, its weighted gap with `change` more. Squared for an even spread."""
        gap = np.abs(self.counts + change - self.desired)
        return self.spread.weight * (gap if self.spread.targets else gap**2)

    def gain(self, row: int) -> Floats:
        """By node, how much the imbalance would fall if an allocation moved there from `row`."""
        gain: Floats = self._gain_by_share(row)[self.share_of]
        return gain

    def best_gain(self, row: int) -> float:
        return float(self._gain_by_share(row).max())

    def _gain_by_share(self, row: int) -> Floats:
        source, (leaving, joining) = self.share_of[row], self._slopes
        gain: Floats = leaving[source] + joining
        gain[source] = 0
        return gain

    @cached_property
    def _slopes(self) -> tuple[Floats, Floats]:
        return self.imbalance() - self.imbalance(-1), self.imbalance() - self.imbalance(+1)


def members(snapshot: Snapshot, job: Job, group: Group) -> list[Allocation]:
    own = snapshot.allocations_of(job.key).values()
    return [a for a in own if a.group == group.name and a.live and not (a.next_id or a.canary)]


def balances(snapshot: Snapshot, job: Job, group: Group, attribute: str = "") -> list[Balance]:
    """By its spread blocks; or evenly over `attribute`; or, with neither, evenly over nodes."""
    if job.is_system:
        raise Refused(f'"{job.id}" is a {job.type} job: it has one allocation on each node.')
    spreads: Sequence[Spread] = job.spreads + group.spreads or [_OVER_NODES]
    if attribute:
        domains(snapshot, attribute)  # refuses one that no node has
        spreads = [Spread(target_of(attribute))]
    rows = [snapshot.nodes.row[a.node_id] for a in members(snapshot, job, group)]
    own = np.bincount(np.array(rows, np.int64), minlength=len(snapshot.nodes))
    usable = queries.suitable_nodes(snapshot, job, group) | (own > 0)
    return [_balance(snapshot, spread, own, usable) for spread in spreads]


def has_spread(job: Job) -> bool:
    return not job.is_system and any(job.spreads or group.spreads for group in job.groups)


def misplaced(snapshot: Snapshot, job: Job, attribute: str = "") -> int:
    return sum(misplaced_in(snapshot, job, group, attribute) for group in job.groups)


def misplaced_in(snapshot: Snapshot, job: Job, group: Group, attribute: str = "") -> int:
    """One move can serve several spreads of a group, so only the worst spread counts."""
    return max(balance.misplaced for balance in balances(snapshot, job, group, attribute))


def _balance(snapshot: Snapshot, spread: Spread, own: Ints, usable: Mask) -> Balance:
    # A plan asks after every move, and there may be as many shares as nodes.
    key = ("shares", spread, np.packbits(usable).tobytes())
    divide = partial(_shares, snapshot, spread, usable)
    shares, share_of, weights = snapshot.nodes.remember(key, divide)
    counts = np.bincount(share_of, own, len(shares)).astype(np.float64)
    desired = weights * own.sum() / weights.sum() if weights.any() else counts
    return Balance(spread, shares, share_of, counts, desired)


def _shares(snapshot: Snapshot, spread: Spread, usable: Mask) -> tuple[list[str], Ints, Floats]:
    """Their names, each node's share, and each share's weight."""
    column = snapshot.nodes.column(spread.attribute)
    if spread.targets:
        parts = {target.value: target.percent for target in spread.targets if target.value != "*"}
        parts[OTHERS] = max(100 - sum(parts.values()), 0)
    else:
        values = (column.values[code] for code in np.unique(column.codes[usable]).tolist())
        parts = dict.fromkeys(sorted(value for value in values if value is not None), 1)
        parts[OTHERS] = 0
    parts[NOT_SET] = 0
    position = {share: at for at, share in enumerate(parts)}
    by_value = [position.get(NOT_SET if v is None else v, position[OTHERS]) for v in column.values]
    share_of = np.array(by_value, np.int64)[column.codes]
    return list(parts), share_of, np.array(list(parts.values()), np.float64)
