"""An index that has used a sticky volume runs only where that very volume is."""

from collections.abc import Iterator

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import VolumeRequest
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule
from schedweb.engine.placement.rules.phrases import HAS, LACKS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Labels, Rows

_ELSEWHERE = "elsewhere"


def _sticky(context: PlacementContext) -> list[VolumeRequest]:
    return [] if context.job.is_system else [v for v in context.group.volumes if v.sticky]


def _has_used(context: PlacementContext, allocation: Allocation, volume: VolumeRequest) -> bool:
    ran = context.proposed.snapshot.job_version(allocation.job, allocation.version)
    group = ran.group(allocation.group) if ran else None
    return group is None or any(v.sticky and v.source == volume.source for v in group.volumes)


class StickyVolumes(NodeRule):
    name = "sticky_volume"
    message_subject = ""

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        for volume in _sticky(context):
            last = context.proposed.last_at_index.get((context.group.name, context.request.index))
            home, where = "any node", Labels.sparse(len(context.nodes), {}, "not chosen yet")
            if last and _has_used(context, last, volume):
                row = context.proposed.row_of(last)
                home = "a node that has been removed" if row is None else context.nodes[row].name
                here = {} if row is None else {row: "here"}
                where = Labels.sparse(len(context.nodes), here, _ELSEWHERE)
            failed = where.where(lambda label: label == _ELSEWHERE)[rows]
            reason = "missing compatible host volumes"
            yield Check(
                self.name, failed, volume.source, home, volume.line, where, nomad_reason=reason
            )

    def depends_on_index(self, context: PlacementContext) -> bool:
        return bool(_sticky(context))

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"its own sticky volume {check.subject}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(LACKS, f"its own sticky volume {check.subject}, which is on {check.wanted}")

    def message(self, check: Check, row: int) -> str:
        return f"its own sticky volume {check.subject} is on {check.wanted}"
