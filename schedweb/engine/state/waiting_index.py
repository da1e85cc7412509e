"""The waiting work, arranged so that finding who is next does not read all of it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from schedweb.domain.job import JobKey
from schedweb.domain.queue import Waiting, WaitingGroup
from schedweb.engine.state.arrays import Ints

Order = tuple[int, float, int]


def queue_order(entry: Waiting, arrival: int) -> Order:
    """Who goes first: by priority, then by age."""
    return -entry.priority, entry.since, arrival


class Place(NamedTuple):
    """One waiting group's position in a line."""

    order: Order
    job: JobKey
    group: str


class Line(NamedTuple):
    """The sleeping groups of one shape, and so of one namespace, in the queue's order."""

    places: list[Place]
    sizes: Ints  # a column for each place

    def changed(self, left: list[Place], joined: list[tuple[Place, WaitingGroup]]) -> "Line":
        places, sizes = self.places.copy(), self.sizes
        if left:
            gone = sorted(bisect_left(places, place) for place in left)
            sizes = np.delete(sizes, gone, axis=1)
            for position in reversed(gone):
                del places[position]
        if joined:
            joined.sort(key=lambda pair: pair[0])
            positions = [bisect_left(places, place) for place, _ in joined]
            new_sizes = np.array([group.size for _, group in joined]).T
            sizes = np.insert(sizes, positions, new_sizes, axis=1)
            for earlier, (position, (place, _)) in enumerate(zip(positions, joined, strict=True)):
                places.insert(position + earlier, place)
        return Line(places, sizes)


_EMPTY_LINE = Line([], np.zeros((4, 0), np.int64))


class WaitingIndex:
    """Immutable. Each waiting entry is in `lines`, in `awake` or in `others`."""

    def __init__(self) -> None:
        self.lines: dict[str, Line] = {}  # by shape
        self.awake: dict[JobKey, Order] = {}  # in line, and woken since its last attempt
        self.others: dict[JobKey, Order] = {}  # not in line
        self._arrivals: dict[JobKey, int] = {}
        self._last_arrival = 0

    def changed(
        self, before: Mapping[JobKey, Waiting], changes: Mapping[JobKey, Waiting | None]
    ) -> "WaitingIndex":
        """The index after those changes to `before`, which is what this one indexes."""
        after = WaitingIndex()
        after.lines, after._arrivals = self.lines.copy(), self._arrivals.copy()
        after.awake, after.others = self.awake.copy(), self.others.copy()
        after._last_arrival = self._last_arrival
        left: dict[str, list[Place]] = defaultdict(list)
        joined: dict[str, list[tuple[Place, WaitingGroup]]] = defaultdict(list)
        for key, new in changes.items():
            if old := before.get(key):
                for place, group in self._places(old):
                    left[group.shape].append(place)
                after.awake.pop(key, None)
                after.others.pop(key, None)
            if new is None:
                after._arrivals.pop(key, None)
                continue
            if old is None:
                after._arrivals[key] = after._last_arrival = after._last_arrival + 1
            if new.is_awake or not new.in_line:
                (after.awake if new.in_line else after.others)[key] = after._order(new)
            for place, group in after._places(new):
                joined[group.shape].append((place, group))
        for shape in [*(left | joined)]:
            line = after.lines.pop(shape, _EMPTY_LINE).changed(left[shape], joined[shape])
            if line.places:
                after.lines[shape] = line
        return after

    def _order(self, entry: Waiting) -> Order:
        return queue_order(entry, self._arrivals[entry.job])

    def _places(self, entry: Waiting) -> Iterator[tuple[Place, WaitingGroup]]:
        for group in entry.groups if entry.in_line and not entry.is_awake else ():
            yield Place(self._order(entry), entry.job, group.name), group
