"""At most one allocation of the job, or of the group, on a node.

It is on if either level switches it on, so a group's `false` does not undo the job's `true`.
"""

from collections.abc import Iterator

from schedweb.domain.job import Constraint
from schedweb.domain.operators import distinct_hosts_setting, switches_on
from schedweb.engine.arrays import Mask, Rows
from schedweb.engine.record import Check
from schedweb.engine.rules.base import RoomRule
from schedweb.engine.seeker import Seeker


def _in_force(seeker: Seeker) -> tuple[str, Constraint] | None:
    if seeker.job.is_system:
        return None
    for level, owner in (("job", seeker.job), ("group", seeker.group)):
        constraint = distinct_hosts_setting(owner.constraints)
        if constraint and switches_on(constraint):
            return level, constraint
    return None


class DistinctHosts(RoomRule):
    name = "distinct_hosts"
    stage = "filter"

    def judge(self, seeker: Seeker, rows: Rows) -> Iterator[Check]:
        if found := _in_force(seeker):
            level, constraint = found
            own = seeker.own(whole_job=level == "job", live=False)[rows].copy()
            subject = "reservation" if seeker.job.key.is_reservation else level
            yield Check(
                self.name,
                own > 0,
                subject,
                wanted=f"none of this {subject}",
                line=constraint.line,
                amounts=own,
                nomad_reason=self.name,
            )

    def keeps(self, seeker: Seeker) -> Mask | bool:
        found = _in_force(seeker)
        return seeker.own(whole_job=found[0] == "job") <= 1 if found else True

    def passing(self, check: Check) -> str:
        return f"without this {check.subject} yet (distinct_hosts)"

    def failing(self, check: Check) -> str:
        return f"already holding this {check.subject} (distinct_hosts)"

    def message(self, check: Check, row: int) -> str:
        count = self.actual(check, row)
        return f"already has {count} of this {check.subject}, and distinct_hosts is on"
