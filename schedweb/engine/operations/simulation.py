"""A cluster in memory, with a queue of its own: the same steps as a real one, with no database."""

import heapq
import math
from itertools import count

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Job, JobKey
from schedweb.domain.queue import WOKEN, Trigger
from schedweb.engine.evaluation.decision import Decision
from schedweb.engine.lifecycle import jobs, timers, turns
from schedweb.engine.lifecycle.room import MOST_AWAKE
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.operations.effects import apply_with_effects
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

Turn = tuple[bool, int, float, int]  # backing off last, then by priority, then by age


class Simulation:
    """Applies changes and runs the evaluations that they ask for, in the real queue's order."""

    def __init__(self, snapshot: Snapshot, now: float, deadline: float | None = None) -> None:
        """`deadline` is a reading of `time.monotonic`, past which `OutOfTime` is raised."""
        self.snapshot, self.now, self.deadline = snapshot, now, deadline
        self.decisions: list[Decision] = []
        self.history: dict[str, Allocation] = {}  # every allocation touched, as it last stood
        self._due: dict[JobKey, Turn] = {}
        self._line: list[tuple[Turn, JobKey]] = []  # a heap, with turns that were bettered since
        self._delayed: list[Trigger] = []
        self._serial, self._turns = count(), count()

    def apply(self, change: Change) -> Change:
        """Make a change and queue what it asks for. Return it with its consequences."""
        self.snapshot, whole, _ = apply_with_effects(self.snapshot, change, self.now)
        self.history |= whole.allocations
        for trigger in whole.triggers:
            self._enqueue(trigger)
        return whole

    def run(self) -> list[Decision]:
        """Evaluate until nothing is due."""
        done = len(self.decisions)
        while self._line:
            turn, key = heapq.heappop(self._line)
            if self._due.get(key) != turn:
                continue
            if self.snapshot.policy.shares_fairly:
                key = self._fairest(turn, key)
            del self._due[key]
            self.take_turn(key, f"simulated-{next(self._turns)}")
        return self.decisions[done:]

    def take_turn(self, key: JobKey, evaluation_id: str) -> None:
        decision = evaluate(self.snapshot, key, self.now, evaluation_id, self.deadline)
        self.keep(decision)
        self.apply(decision.change)

    def keep(self, decision: Decision) -> None:
        self.decisions.append(decision)

    def submit(self, job: Job) -> list[Decision]:
        self.apply(jobs.submit(self.snapshot, job, self.now))
        return self.run()

    def advance(self, seconds: float) -> list[Decision]:
        """Move the clock, stopping for every timer and delayed evaluation on the way."""
        done, end = len(self.decisions), self.now + seconds
        while True:
            self.apply(timers.tick(self.snapshot, self.now))
            delayed, self._delayed = self._delayed, []
            for trigger in delayed:
                self._enqueue(trigger)
            self.run()
            if self.now >= end:
                return self.decisions[done:]
            times = [trigger.due_at for trigger in self._delayed]
            times.append(timers.next_due(self.snapshot, self.now))
            self.now = min(end, *(time or math.inf for time in times))

    def _fairest(self, turn: Turn, key: JobKey) -> JobKey:
        """Of the head of the queue and its peers, the one that fair share takes first."""
        peers = [(turn, key)]
        while self._line and self._line[0][0][:2] == turn[:2] and len(peers) < MOST_AWAKE:
            peer = heapq.heappop(self._line)
            if self._due.get(peer[1]) == peer[0]:
                peers.append(peer)
        _, chosen = peers.pop(turns.first_in_turn(self.snapshot, [each for _, each in peers]))
        for peer in peers:
            heapq.heappush(self._line, peer)
        return chosen

    def _enqueue(self, trigger: Trigger) -> None:
        if trigger.due_at is not None and trigger.due_at > self.now:
            self._delayed.append(trigger)
            return
        entry = self.snapshot.waiting.get(trigger.job) if trigger.reason == WOKEN else None
        backs_off = (trigger.backoff_until or 0) > self.now
        turn = (
            backs_off,
            -trigger.priority,
            entry.since if entry else self.now,
            next(self._serial),
        )
        if turn <= self._due.get(trigger.job, turn):
            self._due[trigger.job] = turn
            heapq.heappush(self._line, (turn, trigger.job))
