"""Fair share: dealing free room to the namespaces that wait, lowest weighted share first.

Each entry that is woken is told how many allocations it may place, so the outcome does not depend
on the order in which a queue evaluates them. Within a namespace the oldest goes first.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.domain.queue import Trigger, Waiting, WaitingGroup
from schedweb.engine.lifecycle.openings import Opened
from schedweb.engine.lifecycle.room import MOST_AWAKE, Room
from schedweb.engine.lifecycle.waking import context_of_waiting, wake
from schedweb.engine.placement.fit import feasible_nodes
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.change import Change
from schedweb.engine.state.shares import Shares, namespace_of
from schedweb.engine.state.snapshot import Snapshot

_STEPS = 4  # much room is dealt in lots, of which each namespace could still get this many


def first_in_turn(snapshot: Snapshot, keys: Sequence[JobKey]) -> int:
    """Of evaluations of one priority, oldest first, the position of the one to take next.

    This orders the work that is dealt no turn, such as gangs and new jobs.
    """
    namespaces = [namespace_of(snapshot, key) for key in keys]
    if len(distinct := dict.fromkeys(namespaces)) == 1:
        return 0
    return namespaces.index(min(distinct, key=Shares(snapshot).weighted))


def deal(snapshot: Snapshot, just_tried: Collection[JobKey]) -> Iterator[Waiting]:
    """The entries to wake, each with what its groups are granted."""
    dealer = _Dealer(snapshot, just_tried)
    dealer.run()
    for key, granted in dealer.granted.items():
        entry = snapshot.waiting[key]
        if not entry.is_awake:
            groups = (
                replace(g, granted=granted[g.name] if granted[g.name] < g.count else None)
                for g in entry.groups
            )
            yield replace(entry, groups=tuple(groups)) if dealer.is_contested else entry


def with_new_victims(snapshot: Snapshot, change: Change, opened: Opened) -> Iterator[Trigger]:
    """Wake those that wait in line only because they had nobody to evict, if they now may have."""
    policy, row_of = snapshot.policy, snapshot.nodes.row
    if not (policy.shares_fairly and snapshot.waiting_index.lines):
        return
    node_ids = opened.changed | opened.freed | {a.node_id for a in change.allocations.values()}
    lowest = {
        row_of[id]: min(priorities)
        for id in node_ids
        if id in row_of and (priorities := [a.priority for a in snapshot.occupancy(id).allocations])
    }
    rows, needed = np.array(list(lowest)), np.array(list(lowest.values())) + policy.priority_gap
    for line in snapshot.waiting_index.lines.values() if lowest else ():
        first = snapshot.waiting[line.places[0].job]
        if first.priority < needed.min():
            continue
        context = context_of_waiting(snapshot, first, line.places[0].group)
        if context and context.may_evict and len(suited := needed[feasible_nodes(context, rows)]):
            for entry in (snapshot.waiting[place.job] for place in line.places):
                if entry.priority >= suited.min() and entry.job not in change.waiting:
                    yield wake(entry)


class _Dealer:
    def __init__(self, snapshot: Snapshot, just_tried: Collection[JobKey]) -> None:
        self._snapshot, self._just_tried = snapshot, just_tried
        self._room, self._shares = Room(snapshot), Shares(snapshot)
        self.granted: dict[JobKey, Counter[str]] = defaultdict(Counter)
        index = snapshot.waiting_index
        awake: dict[str, list[JobKey]] = defaultdict(list)
        shapes: dict[str, list[str]] = defaultdict(list)
        for key in index.awake:
            awake[key.namespace].append(key)
        for shape, line in index.lines.items():
            shapes[line.places[0].job.namespace].append(shape)
        self._queues = {
            name: self._wanting(self._room.in_order(awake[name], shapes[name]))
            for name in [*(awake | shapes)]
        }
        self.is_contested = len(self._queues) > 1
        self._heads: dict[str, tuple[Waiting, WaitingGroup, Ints]] = {}
        self._heap: list[tuple[int, float, float, str]] = []

    def run(self) -> None:
        for entry in map(self._snapshot.waiting.__getitem__, self._snapshot.waiting_index.awake):
            for group, rows in self._room.fitting(entry):  # what was promised stands
                self._grant(
                    entry, group, rows, group.count if group.granted is None else group.granted
                )
        for namespace in self._queues:
            self._take_next(namespace)
        while self._heap and len(self.granted) < MOST_AWAKE:
            *_, namespace = heapq.heappop(self._heap)
            entry, group, rows = self._heads[namespace]
            given = self._grant(entry, group, rows, self._lot(entry, group, rows))
            if given and self._lacking(entry, group):
                self._push(entry)
            else:
                self._take_next(namespace)

    def _wanting(self, queue: Iterator[Waiting]) -> Iterator[tuple[Waiting, WaitingGroup, Ints]]:
        for entry in queue:
            for group, rows in () if entry.job in self._just_tried else self._room.fitting(entry):
                if self._lacking(entry, group):
                    yield entry, group, rows

    def _take_next(self, namespace: str) -> None:
        if head := next(self._queues[namespace], None):
            self._heads[namespace] = head
            self._push(head[0])

    def _push(self, entry: Waiting) -> None:
        """Equal shares take turns, so none starves even where only one allocation fits."""
        name = entry.job.namespace
        turn = -entry.priority, self._shares.weighted(name), entry.tried_at, name
        heapq.heappush(self._heap, turn)

    def _lacking(self, entry: Waiting, group: WaitingGroup) -> int:
        return group.count - self.granted.get(entry.job, Counter())[group.name]

    def _lot(self, entry: Waiting, group: WaitingGroup, rows: Ints) -> int:
        """How many it gets before the next namespace is looked at."""
        lacking = self._lacking(entry, group)
        if lacking == 1 or not self._heap or self._heap[0][0] != -entry.priority:
            return lacking
        each, next_share = self._room.usage_of(group), self._heap[0][1]
        to_pass = self._shares.steps_to_pass(entry.job.namespace, each, next_share) or 1
        in_bulk = self._room.copies(entry, group, rows) // (_STEPS * (len(self._heap) + 1))
        return min(max(to_pass, min(in_bulk, lacking // _STEPS), 1), lacking)

    def _grant(self, entry: Waiting, group: WaitingGroup, rows: Ints, most: int) -> int:
        if given := self._room.set_aside(entry, group, rows, most):
            self.granted[entry.job][group.name] += given
            self._shares.charge(entry.job.namespace, self._room.usage_of(group), given)
        return given
