"""Searching for a few moves after which one more allocation fits somewhere."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from schedweb.advice.budget import check_time
from schedweb.advice.moves.steps import MoveSimulator, Step
from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.engine import Mask, MoveSetFinder, PlacementContext, Snapshot, queries, successor_of

MOST_MOVERS = 12
LONGEST_CHAIN = 5
_DESTINATIONS = 3  # tried for each allocation that moves
_EFFORT = 600  # steps of search; counted, not timed, so that the answer is always the same


class _EffortSpent(Exception):
    """The search has used up `_EFFORT`."""


class _PartialPlan(NamedTuple):
    snapshot: Snapshot
    steps: tuple[Step, ...] = ()
    moving: frozenset[str] = frozenset()  # the allocations that have moved, or will


class MoveSearch:
    """Finds a short list of moves that makes room for one allocation.

    It first moves allocations to room that is free already. Then, if that could be shorter, it
    tries chains, in which a moved allocation gets its room because another one moves too.
    """

    def __init__(
        self, simulator: MoveSimulator, context: PlacementContext, wanted: int, closed: set[str]
    ) -> None:
        """Nothing is sent to the nodes with the ids in `closed`."""
        self._simulator, self._context = simulator, context
        self._wanted, self._closed = wanted, closed
        self._start = _PartialPlan(context.proposed.snapshot)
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
        self, plans: Iterator[_PartialPlan], works: Callable[[tuple[Step, ...]], bool]
    ) -> tuple[Step, ...]:
        self._effort = _EFFORT
        with suppress(_EffortSpent):
            for plan in plans:
                self._spend(len(plan.steps))
                if works(plan.steps):
                    return plan.steps
        return ()

    def _direct(self) -> Iterator[_PartialPlan]:
        finder = MoveSetFinder(self._context, _open_to(self._context), self._has_room, self._wanted)
        for number in range(1, MOST_MOVERS + 1):
            for _, movers in finder.of(number):
                yield from self._relocate(self._start, movers, spare=0)

    def _chained(self, longest: int) -> Iterator[_PartialPlan]:
        context = self._context
        finder = MoveSetFinder(context, _open_to(context), self._simulator.may_move, self._wanted)
        for length in range(2, longest + 1):
            yield from (plan for plan, _ in self._clear(self._start, finder, length))

    def _clear(
        self, plan: _PartialPlan, finder: MoveSetFinder, most: int
    ) -> Iterator[tuple[_PartialPlan, int]]:
        for number in range(1, most + 1):
            for row, movers in finder.of(number):
                begun = plan._replace(moving=plan.moving | {a.id for a in movers})
                yield from ((done, row) for done in self._relocate(begun, movers, most - number))

    def _relocate(
        self, plan: _PartialPlan, movers: tuple[Allocation, ...], spare: int
    ) -> Iterator[_PartialPlan]:
        """Every plan found that moves them all, with up to `spare` other moves to make room."""
        if not movers:
            yield plan
            return
        for ready, row in self._destinations(plan, movers[0], spare):
            step, now = Step(movers[0], ready.snapshot.nodes[row].id), self._simulator.baseline.now
            self._spend()
            try:
                after = step.applied(ready.snapshot, now)
            except Refused:
                continue  # a later link of the chain took the room again
            moved = _PartialPlan(after, (*ready.steps, step), ready.moving)
            used = len(ready.steps) - len(plan.steps)
            yield from self._relocate(moved, movers[1:], spare - used)

    def _destinations(
        self, plan: _PartialPlan, mover: Allocation, spare: int
    ) -> Iterator[tuple[_PartialPlan, int]]:
        self._spend()
        snapshot, simulator = plan.snapshot, self._simulator
        ranked = queries.move_destinations(snapshot, mover, simulator.baseline.now)
        rows = ranked[: _DESTINATIONS + len(self._closed)].tolist()
        free = [row for row in rows if snapshot.nodes[row].id not in self._closed]
        yield from ((plan, row) for row in free[:_DESTINATIONS])
        if spare:
            context = successor_of(snapshot, mover)
            among = _open_to(context)
            among[snapshot.nodes.row[mover.node_id]] = False
            self._spend(int(among.sum()) // 20)
            finder = MoveSetFinder(
                context, among, lambda a: a.id not in plan.moving and simulator.may_move(a)
            )
            yield from self._clear(plan, finder, spare)

    def _has_room(self, allocation: Allocation) -> bool:
        """Whether it may move, and some other node has room for its group as things are."""
        if not self._simulator.may_move(allocation):
            return False
        snapshot, kind = self._start.snapshot, (allocation.job, allocation.group)
        if kind not in self._room:
            check_time(self._simulator.baseline.deadline)
            job = snapshot.job(allocation.job)
            group = job.group(allocation.group)
            assert group is not None
            with_room, _ = queries.nodes_with_room(snapshot, job, group)
            self._room[kind] = np.flatnonzero(with_room)[:2].tolist()
        return any(row != snapshot.nodes.row[allocation.node_id] for row in self._room[kind])

    def _spend(self, effort: int = 1) -> None:
        check_time(self._simulator.baseline.deadline)
        self._effort -= effort
        if self._effort < 0:
            raise _EffortSpent


def _open_to(context: PlacementContext) -> Mask:
    """The nodes that lack only room, less those that have a system job's allocation already."""
    suitable = queries.nodes_lacking_only_room(context)
    return suitable & (context.own() == 0) if context.job.is_system else suitable
