"""Searching for a few moves after which one more allocation fits somewhere."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from schedweb.advice.budget import check_time
from schedweb.advice.moves.clearings import Clearings
from schedweb.advice.moves.steps import MoveSimulator, Step, destinations
from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.engine.operations.effects import apply_with_effects
from schedweb.engine.operations.moves import successor_of
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.fit import Fit, passing
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.placement.rules import judge
from schedweb.engine.state.arrays import Mask
from schedweb.engine.state.snapshot import Snapshot

MOST_LEAVERS = 12
LONGEST_CHAIN = 5
_DESTINATIONS = 3  # tried for each leaver
_EFFORT = 600  # looks at the cluster; counted, not timed, so that the answer is always the same


class _Spent(Exception):
    pass


class _Trail(NamedTuple):
    snapshot: Snapshot
    steps: tuple[Step, ...] = ()
    spoken_for: frozenset[str] = frozenset()  # the allocations that have moved, or are to


class HoleSearch:
    """First by sending tenants to room that is free. Then, if it could be shorter, by chains, in
    which a tenant gets its room because a third allocation moves too.
    """

    def __init__(
        self, simulator: MoveSimulator, context: PlacementContext, wanted: int, closed: set[str]
    ) -> None:
        """Nothing is sent to the nodes with the ids in `closed`."""
        self._simulator, self._context, self._wanted, self._closed = (
            simulator,
            context,
            wanted,
            closed,
        )
        self._start = _Trail(context.proposed.snapshot)
        self._room: dict[tuple[JobKey, str], list[int]] = {}  # two rows with room, by group
        self._effort = 0

    def shortest(self, works: Callable[[tuple[Step, ...]], bool]) -> tuple[Step, ...]:
        """The shortest list found that passes the caller's own trial; empty if there is none."""
        best = self._first(self._direct(), works)
        longest = min(len(best) - 1, LONGEST_CHAIN) if best else LONGEST_CHAIN
        if longest < 2 or self._simulator.simultaneous:
            return best
        return self._first(self._chained(longest), works) or best

    def _first(
        self, trails: Iterator[_Trail], works: Callable[[tuple[Step, ...]], bool]
    ) -> tuple[Step, ...]:
        self._effort = _EFFORT
        with suppress(_Spent):
            for trail in trails:
                self._spend(len(trail.steps))
                if works(trail.steps):
                    return trail.steps
        return ()

    def _direct(self) -> Iterator[_Trail]:
        clearings = Clearings(self._context, _open_to(self._context), self._has_room, self._wanted)
        for number in range(1, MOST_LEAVERS + 1):
            for _, leavers in clearings.of(number):
                yield from self._rehome(self._start, leavers, spare=0)

    def _chained(self, longest: int) -> Iterator[_Trail]:
        context = self._context
        clearings = Clearings(context, _open_to(context), self._simulator.may_move, self._wanted)
        for length in range(2, longest + 1):
            yield from (trail for trail, _ in self._clear(self._start, clearings, length))

    def _clear(
        self, trail: _Trail, clearings: Clearings, most: int
    ) -> Iterator[tuple[_Trail, int]]:
        for number in range(1, most + 1):
            for row, leavers in clearings.of(number):
                begun = trail._replace(spoken_for=trail.spoken_for | {a.id for a in leavers})
                yield from ((done, row) for done in self._rehome(begun, leavers, most - number))

    def _rehome(
        self, trail: _Trail, leavers: tuple[Allocation, ...], spare: int
    ) -> Iterator[_Trail]:
        """Every way found to move them all, with up to `spare` other moves to make them room."""
        if not leavers:
            yield trail
            return
        for ready, row in self._homes(trail, leavers[0], spare):
            step, now = Step(leavers[0], ready.snapshot.nodes[row].id), self._simulator.rest.now
            self._spend()
            try:
                after = apply_with_effects(
                    ready.snapshot, step.change(ready.snapshot, now), now
                ).snapshot
            except Refused:
                continue  # a later link of the chain took the room again
            moved = _Trail(after, (*ready.steps, step), ready.spoken_for)
            used = len(ready.steps) - len(trail.steps)
            yield from self._rehome(moved, leavers[1:], spare - used)

    def _homes(self, trail: _Trail, leaver: Allocation, spare: int) -> Iterator[tuple[_Trail, int]]:
        self._spend()
        snapshot, simulator = trail.snapshot, self._simulator
        rows = destinations(snapshot, leaver, simulator.rest.now)[
            : _DESTINATIONS + len(self._closed)
        ]
        free = [row for row in rows.tolist() if snapshot.nodes[row].id not in self._closed]
        yield from ((trail, row) for row in free[:_DESTINATIONS])
        if spare:
            context = successor_of(snapshot, leaver)
            among = _open_to(context)
            among[snapshot.nodes.row[leaver.node_id]] = False
            self._spend(int(among.sum()) // 20)
            clearings = Clearings(
                context, among, lambda a: a.id not in trail.spoken_for and simulator.may_move(a)
            )
            yield from self._clear(trail, clearings, spare)

    def _has_room(self, allocation: Allocation) -> bool:
        """Whether it may move, and some other node has room for its group as things are."""
        if not self._simulator.may_move(allocation):
            return False
        snapshot, kind = self._start.snapshot, (allocation.job, allocation.group)
        if kind not in self._room:
            check_time(self._simulator.rest.deadline)
            job = snapshot.job(allocation.job)
            group = job.group(allocation.group)
            assert group is not None
            fit = Fit(PlacementContext(ProposedUsage(snapshot, job), group))
            fit.judge()
            self._room[kind] = np.flatnonzero(fit.with_room())[:2].tolist()
        return any(row != snapshot.nodes.row[allocation.node_id] for row in self._room[kind])

    def _spend(self, effort: int = 1) -> None:
        check_time(self._simulator.rest.deadline)
        self._effort -= effort
        if self._effort < 0:
            raise _Spent


def _open_to(context: PlacementContext) -> Mask:
    """The nodes that lack only room."""
    suitable = passing(judge(context), shortages=False)
    return suitable & (context.own() == 0) if context.job.is_system else suitable
