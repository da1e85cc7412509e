"""An index that has used a sticky volume runs only where that very volume is."""

from collections.abc import Iterator

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Volume
from schedweb.engine.arrays import Labels, Rows
from schedweb.engine.record import Check
from schedweb.engine.rules.base import Rule
from schedweb.engine.seeker import Seeker

_ELSEWHERE = "elsewhere"


def _sticky(seeker: Seeker) -> list[Volume]:
    return [] if seeker.job.is_system else [v for v in seeker.group.volumes if v.sticky]


def _has_used(seeker: Seeker, allocation: Allocation, volume: Volume) -> bool:
    ran = seeker.ledger.snapshot.job_version(allocation.job, allocation.version)
    group = ran.group(allocation.group) if ran else None
    return group is None or any(v.sticky and v.source == volume.source for v in group.volumes)


class StickyVolumes(Rule):
    name = "sticky_volume"

    def judge(self, seeker: Seeker, rows: Rows) -> Iterator[Check]:
        for volume in _sticky(seeker):
            last = seeker.ledger.last_at_index.get((seeker.group.name, seeker.request.index))
            home, where = "any node", Labels.sparse(len(seeker.nodes), {}, "not chosen yet")
            if last and _has_used(seeker, last, volume):
                row = seeker.ledger.row_of(last)
                home = "a node that has been removed" if row is None else seeker.nodes[row].name
                here = {} if row is None else {row: "here"}
                where = Labels.sparse(len(seeker.nodes), here, _ELSEWHERE)
            failed = where.where(lambda label: label == _ELSEWHERE)[rows]
            reason = "missing compatible host volumes"
            yield Check(
                self.name, failed, volume.source, home, volume.line, where, nomad_reason=reason
            )

    def depends_on_index(self, seeker: Seeker) -> bool:
        return bool(_sticky(seeker))

    def passing(self, check: Check) -> str:
        return f"with its own sticky volume {check.subject}"

    def failing(self, check: Check) -> str:
        return f"without its own sticky volume {check.subject}, which is on {check.wanted}"

    def message(self, check: Check, row: int) -> str:
        return f"its own sticky volume {check.subject} is on {check.wanted}"
