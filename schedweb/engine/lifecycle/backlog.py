"""Waking only as much of a backlog as there is room for, in the order of the queue.

This serves the entries that are `in_line`: those that lack nothing but room, and cannot evict. Room
is set aside by an estimate for each that is woken. Once the last of those has been evaluated the
line is looked at again, so a wrong estimate delays the others and never strands them.
"""

import heapq
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from schedweb.domain.queue import Waiting, WaitingGroup
from schedweb.engine.evaluation.shapes import shape_of
from schedweb.engine.lifecycle.waking import context_of_waiting, could_help, wake
from schedweb.engine.placement.fit import feasible_nodes
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.change import Change
from schedweb.engine.state.occupancy import CPU, DEVICES, DISK, MEMORY
from schedweb.engine.state.snapshot import Snapshot

_MOST_AWAKE = 100  # as many as a worker commits together


def advance(before: Snapshot, after: Snapshot, change: Change, *, has_opened: bool) -> Change:
    """`has_opened` says that the change may have made room on some node."""
    result = Change.of(*_misjudged(after, change))
    was_awake = any((old := before.waiting.get(key)) and old.is_awake for key in change.waiting)
    others = (e for e in after.waiting.values() if e.is_awake and e.job not in change.waiting)
    if not has_opened and (not was_awake or any(others)):
        return result
    room, awake = _Room(after), 0
    for entry in _in_order(after, change):
        if not entry.is_awake and room.is_full_for(entry):
            continue
        fitting = [(group, room.rows_for(entry, group)) for group in entry.groups]
        node_ids = (after.nodes[row].id for _, rows in fitting for row in rows.tolist())
        if not entry.is_awake:
            if not could_help(after, entry, set(node_ids), after):
                continue
            result.put(replace(entry, is_awake=True), wake(entry))
        for group, rows in fitting:
            room.set_aside(group, rows)
        awake += 1
        if awake == _MOST_AWAKE:
            break
    return result


def _in_order(snapshot: Snapshot, change: Change) -> Iterator[Waiting]:
    """By priority, then age, less those that have just been tried."""
    line = [
        (-entry.priority, entry.since, place, entry)
        for place, entry in enumerate(snapshot.waiting.values())
        if entry.in_line and entry.job not in change.waiting
    ]
    heapq.heapify(line)
    while line:
        yield heapq.heappop(line)[-1]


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
        self._full: set[tuple[str, tuple[int, ...]]] = set()

    def is_full_for(self, entry: Waiting) -> bool:
        """Whether entries just like it have already found no node."""
        return all((group.shape, group.size) in self._full for group in entry.groups)

    def rows_for(self, entry: Waiting, group: WaitingGroup) -> Ints:
        """The nodes that suit the group, and may have room for one more of it."""
        if group.shape not in self._suitable:
            context = context_of_waiting(self._snapshot, entry, group.name)
            if context is None or shape_of(context) != group.shape:
                return np.zeros(0, np.int64)  # the job has changed, and its evaluation is due
            self._suitable[group.shape] = np.flatnonzero(feasible_nodes(context))
        rows = self._suitable[group.shape]
        rows = rows[self._copies(group, rows) > 0]
        if not len(rows):
            self._full.add((group.shape, group.size))
        return rows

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
