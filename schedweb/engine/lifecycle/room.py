"""An estimate of the free room and quota, from which waiting work is given its part."""

import heapq
from collections.abc import Collection, Iterator
from itertools import groupby

import numpy as np

from schedweb.domain.job import JobKey
from schedweb.domain.queue import QUOTA, Waiting, WaitingGroup
from schedweb.engine.evaluation.shapes import shape_of, size_of
from schedweb.engine.lifecycle.waking import context_of_waiting, could_help
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.fit import feasible_nodes
from schedweb.engine.placement.quota_use import QuotaUse
from schedweb.engine.state import shares
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.namespace_usage import Usage, total
from schedweb.engine.state.occupancy import CPU, DEVICES, DISK, MEMORY
from schedweb.engine.state.snapshot import Snapshot
from schedweb.engine.state.waiting_index import Order

MOST_AWAKE = 100  # as many as a worker commits together


class Room:
    """The most that each node and each quota could have free, less what has been set aside."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        free = snapshot.nodes.capacity - snapshot.used
        if snapshot.reservations:
            free += snapshot.held  # which an owner may take
        self._free = np.vstack([free[[CPU, MEMORY, DISK]], free[DEVICES:].clip(0).sum(axis=0)])
        self._suitable: dict[str, Ints] = {}
        self._gpus: dict[str, int] = {}  # by shape
        self._quotas: dict[str, QuotaUse | None] = {}
        self._lines = snapshot.waiting_index.lines
        # For each place in each line, whether it may yet fit.
        self._open = {shape: np.ones(len(line.places), bool) for shape, line in self._lines.items()}

    def in_order(self, awake: Collection[JobKey], shapes: Collection[str]) -> Iterator[Waiting]:
        """Those that are awake, and those of some lines that are not ruled out by their turn."""
        orders = self._snapshot.waiting_index.awake
        first = sorted((orders[key], key) for key in awake)
        for (_, key), _ in groupby(heapq.merge(first, *map(self._candidates, shapes))):
            yield self._snapshot.waiting[key]

    def fitting(self, entry: Waiting) -> list[tuple[WaitingGroup, Ints]]:
        """Its groups that may have room, each with those nodes. Empty if it should sleep on."""
        snapshot = self._snapshot
        found = [(group, rows) for group in entry.groups if len(rows := self._rows(entry, group))]
        if found and not entry.is_awake:
            node_ids = {snapshot.nodes[row].id for _, rows in found for row in rows.tolist()}
            if not could_help(snapshot, entry, node_ids, snapshot):
                self._rule_out_like(entry)
                return []
        return found

    def usage_of(self, group: WaitingGroup) -> Usage:
        """The least that one allocation counts for, of a group that `fitting` has given."""
        return Usage(group.size[CPU], group.size[MEMORY], self._gpus[group.shape])

    def copies(self, entry: Waiting, group: WaitingGroup, rows: Ints) -> int:
        return self._within_quota(entry, group, int(self._copies(group, rows).sum()))

    def set_aside(self, entry: Waiting, group: WaitingGroup, rows: Ints, most: int) -> int:
        """Return for how many there was room."""
        copies, most = self._copies(group, rows), self._within_quota(entry, group, most)
        taken = np.clip(most - (np.cumsum(copies) - copies), 0, copies)
        self._free[:, rows] -= np.outer(group.size, taken)
        number = int(taken.sum())
        if quota := self._quota(entry.job.namespace):
            quota.used = quota.used.plus(self.usage_of(group), number)
        return number

    def _candidates(self, shape: str) -> Iterator[tuple[Order, JobKey]]:
        """A line's entries in order, passing over all that are ruled out meanwhile."""
        places, is_open = self._lines[shape].places, self._open[shape]
        while is_open[position := int(is_open.argmax())]:
            is_open[position] = False
            yield places[position].order, places[position].job

    def _rows(self, entry: Waiting, group: WaitingGroup) -> Ints:
        """The nodes that suit the group, and may have room for one more of it."""
        if group.shape not in self._suitable:
            if (context := self._context_if_unchanged(entry, group)) is None:
                return np.zeros(0, np.int64)
            self._suitable[group.shape] = np.flatnonzero(feasible_nodes(context))
            self._gpus[group.shape] = context.usage.gpus
        suitable = self._suitable[group.shape]
        rows = suitable[self._copies(group, suitable) > 0]
        # One that does not wait for the quota is woken all the same, and so learns of it.
        if QUOTA in entry.blocked_by and not self._within_quota(entry, group, 1):
            rows = rows[:0]
        if not len(rows) and (line := self._lines.get(group.shape)):
            most = self._free[:, suitable].max(axis=1, initial=0)
            self._open[group.shape] &= (line.sizes <= most[:, None]).all(axis=0)
            self._rule_out_from(group)
        return rows

    def _within_quota(self, entry: Waiting, group: WaitingGroup, most: int) -> int:
        quota = self._quota(entry.job.namespace)
        if quota is None:
            return most
        allowed = quota.copies(self.usage_of(group), most)
        return max(allowed, 0 if QUOTA in entry.blocked_by else min(most, 1))

    def _quota(self, namespace: str) -> QuotaUse | None:
        if namespace not in self._quotas:
            quota = self._quotas[namespace] = QuotaUse.if_limited(self._snapshot, namespace)
            if quota:  # an owner is not charged for what is held for it
                held = total(shares.reserved(self._snapshot, namespace).values())
                quota.used = quota.used.plus(held, -1)
        return self._quotas[namespace]

    def _rule_out_like(self, entry: Waiting) -> None:
        """The rules turn it down, as for a port. Pass over all that they would turn down too.

        That cannot be told if the verdict may be due to whose job it is.
        """
        if self._snapshot.reservations or self._snapshot.allocations_of(entry.job):
            return
        for group in entry.groups:
            context = self._context_if_unchanged(entry, group)
            # With cores, a task's cpu depends on the node, and sizes do not compare.
            if context and not context.cores and not context.may_evict:
                self._rule_out_from(group)

    def _rule_out_from(self, group: WaitingGroup) -> None:
        """Pass over the groups of its shape that are at least as large."""
        is_smaller = self._lines[group.shape].sizes < np.array(group.size)[:, None]
        self._open[group.shape] &= is_smaller.any(axis=0)

    def _context_if_unchanged(self, entry: Waiting, group: WaitingGroup) -> PlacementContext | None:
        """None if the job has changed since it was parked. Its evaluation is then due."""
        context = context_of_waiting(self._snapshot, entry, group.name)
        is_same = context and (shape_of(context), size_of(context)) == (group.shape, group.size)
        return context if is_same else None

    def _copies(self, group: WaitingGroup, rows: Ints) -> Ints:
        size = np.array(group.size)
        asked = np.flatnonzero(size)
        parts = self._free[np.ix_(asked, rows)] // size[asked, None]
        copies: Ints = parts.min(axis=0, initial=group.count).clip(0)
        return copies
