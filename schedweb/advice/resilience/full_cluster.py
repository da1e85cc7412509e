"""Playing a loss quickly where most of the displaced work has nowhere to go.

Evaluating such a job would place nothing and free nothing, so it bears on no other job. Its turn is
skipped, and judged later, on the snapshot of that turn, only if someone wants the explanation.
That holds while no room is freed on the nodes that are left. Otherwise the loss is played in full.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from schedweb.advice.fork import Fork
from schedweb.advice.losses import losing, losing_in_order
from schedweb.advice.resilience.spare_room import SpareRoomCheck
from schedweb.advice.what_if.changes import loss
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.engine import Change, Snapshot, evaluate, queries
from schedweb.engine.record.entries import Record


class _RoomFreed(Exception):
    """A turn that was skipped might have gone otherwise."""


def losing_quickly(room: SpareRoomCheck, baseline: Fork, nodes: Sequence[Node]) -> Fork:
    """As `losing`. The baseline must have the snapshot that `room` was made for."""
    return _played(room, baseline, nodes, _SkippingFork.lose, losing)


def losing_quickly_in_order(room: SpareRoomCheck, baseline: Fork, nodes: Sequence[Node]) -> Fork:
    """As `losing_in_order`, where `losing_quickly` has skipped jobs.

    Those with no room from the start fare as they did there, so this fork cannot explain them.
    """
    return _played(room, baseline, nodes, _SkippingFork.lose_in_order, losing_in_order)


def _played(
    room: SpareRoomCheck,
    baseline: Fork,
    nodes: Sequence[Node],
    quickly: Callable[["_SkippingFork", Sequence[Node]], None],
    in_full: Callable[[Fork, Sequence[Node]], Fork],
) -> Fork:
    fork = _SkippingFork(room, baseline)
    try:
        quickly(fork, nodes)
    except _RoomFreed:
        return in_full(baseline, nodes)
    return fork


class _SkippingFork(Fork):
    def __init__(self, room: SpareRoomCheck, baseline: Fork) -> None:
        super().__init__(baseline.snapshot, baseline.now, baseline.deadline)
        self._room, self._may_skip, self._has_skipped = room, True, False
        self._is_left = np.ones(len(self.snapshot.nodes), np.bool_)
        self._lost: dict[JobKey, Counter[str]] = defaultdict(Counter)  # allocations, by group
        self._skipped: dict[JobKey, Snapshot] = {}  # at their last turn, if that was skipped
        self._evaluated: set[JobKey] = set()
        self._without_room: set[tuple[JobKey, str]] = set()  # groups; none ever gains any

    def lose(self, nodes: Sequence[Node], only_counted: Collection[JobKey] = ()) -> None:
        self._is_left[[self.snapshot.nodes.row[node.id] for node in nodes]] = False
        for node in nodes:
            for allocation in self.snapshot.occupancy(node.id).allocations:
                self._lost[allocation.job][allocation.group] += 1
        change = loss(self, nodes)
        if only_counted:
            kept = (a for a in change.allocations.values() if a.job not in only_counted)
            change.allocations = {allocation.id: allocation for allocation in kept}
            change.triggers = [each for each in change.triggers if each.job not in only_counted]
        self.apply(change)
        self.run()

    def lose_in_order(self, nodes: Sequence[Node]) -> None:
        """Nodes whose loss would move nothing go with the next, which comes to the same."""
        groups: dict[JobKey, set[str]] = defaultdict(set)
        for node in nodes:
            for allocation in self.snapshot.occupancy(node.id).allocations:
                groups[allocation.job].add(allocation.group)
        stuck = {key for key, names in groups.items() if self._has_no_room(key, names)}
        self.unevaluated |= {key: self._lost[key] for key in stuck}
        self._has_skipped = bool(stuck)
        together: list[Node] = []
        for node in nodes:
            if self._moves_nothing(node):
                together.append(node)
            else:
                self.lose([node, *together], stuck)  # its own jobs keep their order in the queue
                together = []
        if together:
            self.lose(together, stuck)

    def apply(self, change: Change) -> Change:
        used, whole = self.snapshot.used, super().apply(change)
        is_freed = ((self.snapshot.used < used).any(axis=0) & self._is_left).any()
        if is_freed or any(each.evicted_by for each in whole.allocations.values()):
            if self._has_skipped:
                raise _RoomFreed
            self._may_skip = False
        return whole

    def take_turn(self, key: JobKey, evaluation_id: str) -> None:
        if key in self._lost and self._has_no_room(key, self._lost[key]):
            self._skipped[key], self._has_skipped = self.snapshot, True
            if key not in self._evaluated:
                self.unevaluated[key] = self._lost[key]
        else:
            self._skipped.pop(key, None)
            self.unevaluated.pop(key, None)
            self._evaluated.add(key)
            super().take_turn(key, evaluation_id)

    def last_record(self, key: JobKey) -> Record | None:
        if key not in self._skipped:
            return super().last_record(key)
        snapshot = self._skipped[key]
        if key not in self.unevaluated:  # an earlier turn may have placed some of it
            return evaluate(snapshot, key, self.now, deadline=self.deadline).record
        return queries.record_without_room(snapshot, snapshot.job(key), self._lost[key], self.now)

    def _moves_nothing(self, node: Node) -> bool:
        allocations, holds = self.snapshot.occupancy(node.id)
        return not holds and all(
            self._room.is_idle(a.job)
            if a.victim_class == "system"
            else self._has_no_room(a.job, [a.group])
            for a in allocations
        )

    def _has_no_room(self, key: JobKey, groups: Iterable[str]) -> bool:
        if not (self._may_skip and self._room.only_seeks_room(key)):
            return False
        for name in groups:
            if (key, name) not in self._without_room:
                if self._room.may_fit(self.snapshot, self._is_left, key, name):
                    return False
                self._without_room.add((key, name))
        return True
