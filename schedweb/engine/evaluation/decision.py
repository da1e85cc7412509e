"""What deciding gives: a change to make, and the record of why."""

from dataclasses import dataclass

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Job, JobKey
from schedweb.domain.queue import Cure, Waiting, WaitingGroup
from schedweb.engine.placement.decision_context import DecisionContext
from schedweb.engine.placement.fit import passing
from schedweb.engine.placement.placer import MOST_OTHER_FAILURES
from schedweb.engine.placement.rules import rule_of
from schedweb.engine.record.entries import GroupRecord, Record
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot


@dataclass(slots=True)
class Decision:
    """The outcome of evaluating one job or reservation. Nothing of it is stored yet."""

    job: JobKey
    change: Change
    record: Record
    evaluation_id: str
    placements: list[Allocation]

    @property
    def victims(self) -> list[Allocation]:
        placed = {allocation.id for allocation in self.placements}
        return [a for a in self.change.allocations.values() if a.evicted_by in placed]

    def move_to(self, evaluation_id: str) -> None:
        """Make it the decision of another evaluation, with all that points at its record."""
        self.evaluation_id = evaluation_id
        self.change.put(*(replace(victim, evicted_in=evaluation_id) for victim in self.victims))
        self.placements = [replace(a, evaluation_id=evaluation_id) for a in self.placements]
        self.change.put(*self.placements)
        if entry := self.change.waiting.get(self.job):
            self.change.put(replace(entry, evaluation_id=evaluation_id))


def new_record(snapshot: Snapshot, job: Job, groups: list[GroupRecord], now: float) -> Record:
    return Record(
        job.key,
        "reservation" if job.key.is_reservation else job.type,
        job.version,
        job.priority,
        snapshot.policy_for(job).strategy,
        now,
        snapshot.nodes.column("${node.unique.id}"),
        snapshot.nodes.column("${node.unique.name}"),
        groups,
        job.stopped,
    )


def park(
    snapshot: Snapshot,
    record: Record,
    short: list[WaitingGroup],
    decision_context: DecisionContext,
    *,
    progressed: bool,
) -> Waiting:
    """The queue entry for work that fell short. Parking never asks for another attempt."""
    cures: set[Cure] = {"node"}
    failures = [
        each.failure or []
        for group in record.groups
        if group.unplaced
        for each in (group, *group.other_failures)
    ]
    for checks in failures:
        lasting = [check for check in checks if "room" not in rule_of(check).cures]
        if not lasting or passing(lasting).any():
            cures.add("room")  # some node fails only by what runs on it
    wide = (check for checks in failures for check in checks if not rule_of(check).local)
    blocked_by = {check.rule for check in wide if check.failed.any()}
    if any(len(group.other_indexes) > MOST_OTHER_FAILURES for group in short):
        cures.add("room")  # the record does not say what the last of them lack
    earlier = snapshot.waiting.get(record.job)
    return Waiting(
        record.job,
        record.priority,
        since=earlier.since if earlier else decision_context.now,
        tried_at=decision_context.now,
        evaluation_id=decision_context.evaluation_id,
        groups=tuple(short),
        cures=tuple(sorted(cures)),
        blocked_by=tuple(sorted(blocked_by)),
        attempts=earlier.attempts + 1 if earlier else 1,
        fruitless=earlier.fruitless + 1 if earlier and not progressed else 0,
        refusal=earlier.refusal if earlier and snapshot.policy.predicts_nomad else None,
    )
