"""At most one allocation of the job, or of the group, on a node.

It is on if either level switches it on, so a group's `false` does not undo the job's `true`.
"""

from collections.abc import Iterator

from schedweb.domain.job import Constraint
from schedweb.domain.operators import distinct_hosts_setting, switches_on
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import RoomRule
from schedweb.engine.placement.rules.phrases import IS, LACKS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Mask, Rows


def _in_force(context: PlacementContext) -> tuple[str, Constraint] | None:
    if context.job.is_system:
        return None
    for level, owner in (("job", context.job), ("group", context.group)):
        constraint = distinct_hosts_setting(owner.constraints)
        if constraint and switches_on(constraint):
            return level, constraint
    return None


class DistinctHosts(RoomRule):
    name = "distinct_hosts"
    keeps_apart = True
    wakes_when = "one of its own allocations ends"
    stage = "filter"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        if found := _in_force(context):
            level, constraint = found
            own = context.own(whole_job=level == "job", live=False)[rows].copy()
            subject = "reservation" if context.job.key.is_reservation else level
            yield Check(
                self.name,
                own > 0,
                subject,
                wanted=f"none of this {subject}",
                line=constraint.line,
                amounts=own,
                nomad_reason=self.name,
            )

    def keeps(self, context: PlacementContext) -> Mask | bool:
        found = _in_force(context)
        return context.own(whole_job=found[0] == "job") <= 1 if found else True

    def passing(self, check: Check) -> Phrase:
        return Phrase(LACKS, f"this {check.subject} yet (distinct_hosts)")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, f"already holding this {check.subject} (distinct_hosts)")

    def none_passes(self, check: Check) -> str:
        return "every node already has one, and distinct_hosts is on"

    def message(self, check: Check, row: int) -> str:
        count = self.actual(check, row)
        return f"already has {count} of this {check.subject}, and distinct_hosts is on"
