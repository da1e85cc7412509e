"""Trying alterations on a fork, to the end of the job's rollout."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from schedweb.advice.budget import check_time
from schedweb.advice.fixes.edits import Alteration, ClusterChange, Edit
from schedweb.advice.fixes.subjects import Subject
from schedweb.advice.fixes.text.base import Uneditable
from schedweb.advice.fork import Fork
from schedweb.domain.errors import Refused
from schedweb.domain.job import Group, Job
from schedweb.engine import PlacementContext, Snapshot, queries
from schedweb.engine.record.entries import Check, Record
from schedweb.jobspec import JobRefused


@dataclass(frozen=True)
class Trial:
    """The outcome of some alterations on a fork."""

    alterations: Sequence[Alteration]
    asked: Job  # before any edit. Further edits are made to this one
    job: Job
    fork: Fork
    record: Record  # of its last decision
    works: bool = True  # false if it would not come about in the cluster, or makes things worse

    @property
    def fits(self) -> bool:
        return self.works and self.record.fits and self.job.key not in self.fork.snapshot.waiting

    @property
    def places(self) -> int:
        return sum(group.placed for group in self.record.groups)

    @property
    def weight(self) -> float:
        """Evicting weighs as much as halving an amount."""
        evicts = any(a.desired == "evict" for a in self.fork.history.values())
        return sum(alteration.weight for alteration in self.alterations) + evicts / 2

    @property
    def harm(self) -> tuple[bool, float]:
        """What fixes are ranked by. To leave other work with no place is worse than any change."""
        victims = (a for a in self.fork.history.values() if a.desired == "evict")
        return any(not victim.next_id for victim in victims), self.weight

    @property
    def may_evict(self) -> bool:
        return self.record.job_type in self.fork.snapshot.policy.preempt

    def is_same_fix(self, other: "Trial") -> bool:
        """Different edits may come to the same text, as they do in generated blocks."""

        def steps(trial: Trial) -> list[object]:
            return [each.step for each in trial.alterations if isinstance(each, ClusterChange)]

        return self.job == other.job and steps(self) == steps(other)

    def context(self, name: str, snapshot: Snapshot | None = None) -> PlacementContext:
        """For a group of the job as it was tried, on the trial's cluster or another."""
        group = next(group for group in self.job.groups if group.name == name)
        return queries.group_context(snapshot or self.fork.snapshot, self.job, group)

    def short(self) -> Iterator[tuple[Group, list[Check]]]:
        """Each group that fell short, as it was asked for, with the verdicts on it."""
        for record in self.record.groups:
            if record.failure and (group := self.asked.group(record.name)):
                yield group, record.failure


class TrialRunner:
    """Runs the trials of one subject, each at most once."""

    def __init__(self, baseline: Fork, subject: Subject, *, is_stored: bool) -> None:
        """Raises Refused if the cluster would not take the job as it is.

        A stored subject is not submitted again, so a change to the cluster must wake it.
        """
        self._baseline, self.subject, self._is_stored = baseline, subject, is_stored
        self.untouched = self._run([])
        self._trials: dict[frozenset[object], Trial | None] = {frozenset(): self.untouched}

    def attempt(self, alterations: Sequence[Alteration]) -> Trial | None:
        """None if the alterations cannot be made, or would be refused."""
        check_time(self._baseline.deadline)
        key = frozenset(alteration.identity for alteration in alterations)
        if key not in self._trials:
            try:
                self._trials[key] = self._run(alterations)
            except (Refused, JobRefused, Uneditable):
                self._trials[key] = None
        return self._trials[key]

    def can_make(self, alteration: Alteration) -> bool:
        try:
            if isinstance(alteration, Edit):
                self.subject.locate(alteration)
        except Uneditable:
            return False
        return True

    def _run(self, alterations: Sequence[Alteration]) -> Trial:
        edits = [each for each in alterations if isinstance(each, Edit)]
        job, fork = self.subject.edited(edits), self._baseline.branch()
        for alteration in alterations:
            if isinstance(alteration, ClusterChange):
                fork.apply(alteration.step.change(fork))
                fork.run()  # work that waits already has the first claim on new room
        is_submitted = bool(edits) or not self._is_stored
        if not is_submitted:
            fork.finish(promote=[job.key])
        is_woken = fork.last_record(job.key) is not None and job.key not in fork.snapshot.waiting
        if is_submitted or not is_woken:  # one that is not woken needs a record all the same
            self.subject.start(fork, job)
        fork.finish(promote=[job.key])
        # Trials are kept, and a long rollout's records would fill the memory.
        fork.decisions = list({decision.job: decision for decision in fork.decisions}.values())
        record = fork.last_record(job.key)
        assert record is not None
        works = not alterations or ((is_submitted or is_woken) and self._is_a_gain(record))
        return Trial(alterations, self.subject.job, job, fork, record, works)

    def _is_a_gain(self, record: Record) -> bool:
        """Whether it places work. `fits` is true also if no node suits a system job any more.

        It is true as well of a rollout that has halted.
        """
        placed = {group.name: group.placed for group in record.groups}
        wanted = self.untouched.record.groups if self.subject.job.is_system else ()
        return any(placed.values()) and all(placed.get(g.name, 0) >= g.wanted for g in wanted)
