"""Jobs submitted one after another, and how each stands once all are in."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.advice.fork import Fork
from schedweb.advice.gate.drift import drift_of
from schedweb.advice.gate.report import Drift
from schedweb.advice.gate.turns import Turn, take_turn
from schedweb.advice.losses import Shortage
from schedweb.domain.job import Job, JobKey
from schedweb.engine import Snapshot, group_counts, jobs
from schedweb.engine.record.entries import Record


class GroupStanding(NamedTuple):
    wanted: int = 0
    placed: int = 0
    outdated: int = 0  # placed, but still to be replaced

    @property
    def missing(self) -> int:
        return self.wanted - self.placed

    def is_worse_than(self, other: "GroupStanding") -> bool:
        """For a group that is short. Wanting fewer does not excuse running fewer."""
        lacks_more = self.missing > other.missing or self.outdated > other.outdated
        return lacks_more or self.placed < other.placed


class Standing(NamedTuple):
    """How much of a job has a place, and what it has cost others."""

    record: Record  # its latest
    groups: dict[str, GroupStanding]
    stranded: list[Shortage]
    not_known: list[str]

    @property
    def short(self) -> list[str]:
        return [group.name for group in self.record.groups if not group.fits]

    @property
    def total(self) -> GroupStanding:
        return GroupStanding(*map(sum, zip(*self.groups.values(), strict=True)))

    def is_worse_than(self, other: "Standing") -> bool:
        stranded = {(each.key, each.group): each.short for each in other.stranded}
        return (
            any(each.short > stranded.get((each.key, each.group), 0) for each in self.stranded)
            or not other.groups.keys() >= set(self.short)
            or any(self.groups[name].is_worse_than(other.groups[name]) for name in self.short)
            or not set(self.not_known) <= set(other.not_known)
        )


class JobSequence:
    """Each job is planned on the cluster that the one before left. `at` is the caller's number."""

    def __init__(self, start: Fork) -> None:
        self.turns: dict[int, Turn] = {}
        self.drifts: dict[int, Drift] = {}
        self._end = start
        self._records: dict[JobKey, Record] = {}  # the latest of each job
        self._last_turn: dict[JobKey, int] = {}
        self._changed: list[JobKey] = []  # an unchanged job's waiting canaries are not promoted

    def add(self, at: int, job: Job) -> None:
        """Raises Refused, and then leaves the sequence as it was."""
        snapshot = self._end.snapshot
        drift = drift_of(snapshot, job)
        if drift == "same" and not jobs.is_unchanged(job, current := snapshot.job(job.key)):
            job = replace(current, source=None)  # Nomad would add the same to the file again
        changed = self._changed + [job.key] * (drift != "same")
        turn = take_turn(self._end, job, changed)
        self.turns[at], self.drifts[at], self._last_turn[job.key] = turn, drift, at
        self._end, self._changed = turn.after, changed
        self._records[job.key] = turn.first.record
        self._records |= {decision.job: decision.record for decision in turn.after.decisions}

    def standing(self, at: int) -> Standing:
        """At the end. For a launch, or a version that a later one replaced, at its own turn."""
        turn = self.turns[at]
        key = turn.job.key
        if turn.job.is_template or self._last_turn[key] != at:
            groups = _groups(turn.fork.snapshot, key)
            return Standing(turn.last_record, groups, turn.stranded, turn.not_known)
        groups, stranded = _groups(self._end.snapshot, key), list(self._still_stranded(turn))
        return Standing(self._records[key], groups, stranded, turn.not_known)

    def with_all_but(self, at: int, deadline: float) -> Fork:
        """The cluster with the other jobs in. Raises OutOfTime past the deadline."""
        own, order = self.turns[at], list(self.turns)
        fork = Fork(own.before.snapshot, own.before.now, deadline)
        for later in order[order.index(at) + 1 :]:
            job = self.turns[later].job
            if self.drifts[later] != "same" and job.key != own.job.key and not job.is_template:
                fork = take_turn(fork, job, [job.key]).after
        return fork

    def _still_stranded(self, turn: Turn) -> Iterator[Shortage]:
        """A later job may free room for them."""
        for each in turn.stranded:
            then, now = (
                _groups(fork.snapshot, each.key).get(each.group, GroupStanding()).missing
                for fork in (turn.before, self._end)
            )
            if now > then:
                yield replace(each, short=min(each.short, now - then))


def _groups(snapshot: Snapshot, key: JobKey) -> dict[str, GroupStanding]:
    job = snapshot.job(key)
    current = {group.name: group.fingerprint for group in job.groups}
    serving = (a for a in snapshot.allocations_of(key).values() if a.is_serving)
    outdated = Counter(a.group for a in serving if a.fingerprint != current.get(a.group))
    return {
        name: GroupStanding(counts.wanted, counts.placed, outdated[name])
        for name, counts in group_counts(snapshot, job).items()
    }
