"""Waking only as much of a backlog as there is room for, in the order of the queue.

This serves the entries that are `in_line`: those that lack nothing but room, and cannot evict. Room
is set aside by an estimate for each that is woken. Once the last of those has been evaluated the
line is looked at again, so a wrong estimate delays the others and never strands them.

An entry that finds no room rules out all of its shape that are no smaller, in one step on columns.
So the cost grows with the number of shapes that wait, and not with the number of jobs.
"""

import heapq
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.domain.queue import Waiting, WaitingGroup
from schedweb.engine.evaluation.shapes import shape_of, size_of
from schedweb.engine.lifecycle.waking import context_of_waiting, could_help, wake
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.fit import feasible_nodes
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.change import Change
from schedweb.engine.state.occupancy import CPU, DEVICES, DISK, MEMORY
from schedweb.engine.state.snapshot import Snapshot
from schedweb.engine.state.waiting_index import Order

_MOST_AWAKE = 100  # as many as a worker commits together


def advance(before: Snapshot, after: Snapshot, change: Change, *, has_opened: bool) -> Change:
    """`has_opened` says that the change may have made room on some node."""
    result = Change.of(*_misjudged(after, change))
    was_awake = any((old := before.waiting.get(key)) and old.is_awake for key in change.waiting)
    others_are_awake = any(key not in change.waiting for key in after.waiting_index.awake)
    if not has_opened and (not was_awake or others_are_awake):
        return result
    room, awake = _Room(after), 0
    for entry in _in_order(after, room):
        if entry.job in change.waiting:  # it has just been tried
            continue
        fitting = [(group, room.rows_for(entry, group)) for group in entry.groups]
        if not entry.is_awake:
            node_ids = {after.nodes[row].id for _, rows in fitting for row in rows.tolist()}
            if not node_ids:
                continue
            if not could_help(after, entry, node_ids, after):
                room.rule_out_like(entry)
                continue
            result.put(replace(entry, is_awake=True), wake(entry))
        for group, rows in fitting:
            room.set_aside(group, rows)
        awake += 1
        if awake == _MOST_AWAKE:
            break
    return result


def _in_order(snapshot: Snapshot, room: "_Room") -> Iterator[Waiting]:
    """Those that are awake, and those that `room` has not ruled out by their turn."""
    index = snapshot.waiting_index
    awake = sorted((order, key) for key, order in index.awake.items())
    for (_, key), _ in groupby(heapq.merge(awake, *map(room.candidates, index.lines))):
        yield snapshot.waiting[key]


def _misjudged(snapshot: Snapshot, change: Change) -> Iterator[Waiting]:
    """Take out of the line what seems to fit and yet was not placed, as after a crash.

    Two such entries would otherwise wake each other for ever.
    """
    for entry in filter(None, change.waiting.values()):
        tried_in_vain = entry.in_line and entry.fruitless
        if tried_in_vain and could_help(snapshot, entry, snapshot.nodes.row, snapshot):
            groups = tuple(replace(group, shape="") for group in entry.groups)
            yield replace(entry, groups=groups, is_awake=False)
        elif entry.is_awake:
            yield replace(entry, is_awake=False)


class _Room:
    """The most that each node could have free, less what has been set aside."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        free = snapshot.nodes.capacity - snapshot.used
        if snapshot.reservations:
            free += snapshot.held  # which an owner may take
        self._free = np.vstack([free[[CPU, MEMORY, DISK]], free[DEVICES:].clip(0).sum(axis=0)])
        self._suitable: dict[str, Ints] = {}
        self._lines = snapshot.waiting_index.lines
        # For each place in each line, whether it may yet fit.
        self._open = {shape: np.ones(len(line.places), bool) for shape, line in self._lines.items()}

    def candidates(self, shape: str) -> Iterator[tuple[Order, JobKey]]:
        """A line's entries in order, passing over all that are ruled out meanwhile."""
        places, is_open = self._lines[shape].places, self._open[shape]
        while is_open[position := int(is_open.argmax())]:
            is_open[position] = False
            yield places[position].order, places[position].job

    def rows_for(self, entry: Waiting, group: WaitingGroup) -> Ints:
        """The nodes that suit the group, and may have room for one more of it."""
        if group.shape not in self._suitable:
            if (context := self._context_if_unchanged(entry, group)) is None:
                return np.zeros(0, np.int64)
            self._suitable[group.shape] = np.flatnonzero(feasible_nodes(context))
        suitable = self._suitable[group.shape]
        rows = suitable[self._copies(group, suitable) > 0]
        if not len(rows) and (line := self._lines.get(group.shape)):
            most = self._free[:, suitable].max(axis=1, initial=0)
            self._open[group.shape] &= (line.sizes <= most[:, None]).all(axis=0)
            self._rule_out_from(group)
        return rows

    def rule_out_like(self, entry: Waiting) -> None:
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

    def set_aside(self, group: WaitingGroup, rows: Ints) -> None:
        copies = self._copies(group, rows)
        taken = np.clip(group.count - (np.cumsum(copies) - copies), 0, copies)
        self._free[:, rows] -= np.outer(group.size, taken)

    def _copies(self, group: WaitingGroup, rows: Ints) -> Ints:
        size = np.array(group.size)
        asked = np.flatnonzero(size)
        shares = self._free[np.ix_(asked, rows)] // size[asked, None]
        copies: Ints = shares.min(axis=0, initial=group.count).clip(0)
        return copies
