"""On a mirror, a group that Nomad cannot place gets no node, even if every other rule finds one."""

from collections.abc import Iterator

import numpy as np

from schedweb.domain.job import Group, Job, JobKey
from schedweb.domain.verdict import Refusal
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import Rule
from schedweb.engine.placement.rules.phrases import IS, Phrase
from schedweb.engine.record.entries import Caveat, Check
from schedweb.engine.state.arrays import Rows
from schedweb.engine.state.snapshot import Snapshot


def disagreement(snapshot: Snapshot, key: JobKey) -> Refusal | None:
    """Set if we find room for the job, and Nomad has had time to find it and has not."""
    waiting = snapshot.waiting.get(key) if snapshot.policy.predicts_nomad else None
    refusal = waiting.refusal if waiting else None
    return refusal if refusal and refusal.grace_until is None else None


class NomadRefusal(Rule):
    name = "nomad"
    wakes_when = "Nomad tries it again"

    def applies_to(self, context: PlacementContext) -> bool:
        refusal = disagreement(context.proposed.snapshot, context.job.key)
        is_same_job = refusal is not None and refusal.fingerprint == context.job.fingerprint
        return refusal is not None and is_same_job and context.group.name in refusal.reasons

    def inputs_changed(self, job: JobKey, before: Snapshot, after: Snapshot) -> bool:
        return disagreement(before, job) != disagreement(after, job)

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        if self.applies_to(context):
            yield Check(self.name, np.ones(len(context.nodes), np.bool_)[rows])

    def caveats(self, snapshot: Snapshot, job: Job, group: Group) -> Iterator[Caveat]:
        if (refusal := disagreement(snapshot, job.key)) and group.name in refusal.reasons:
            yield Caveat(
                f"Nomad cannot place the present version of {job.id} where schedweb finds room"
                f" ({refusal.reasons[group.name]})"
            )

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, "accepted by Nomad")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, "turned down by Nomad alone")

    def none_passes(self, check: Check) -> str:
        return "we disagree with Nomad: schedweb finds room for it, and Nomad does not"

    def actual(self, check: Check, row: int) -> str:
        return "no"

    def message(self, check: Check, row: int) -> str:
        return "is not used by Nomad, which finds no node for this group"
