"""An index that has used a sticky volume runs only where that very volume is."""

from collections.abc import Iterator

import numpy as np

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import VolumeRequest
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule
from schedweb.engine.placement.rules.phrases import HAS, LACKS, Phrase
from schedweb.engine.placement.rules.volumes import NOMAD_REASON
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Labels, Rows

_ELSEWHERE = "elsewhere"


def _sticky(context: PlacementContext) -> list[VolumeRequest]:
    return [] if context.job.is_system else [v for v in context.group.volumes if v.sticky]


def _has_used(context: PlacementContext, allocation: Allocation, volume: VolumeRequest) -> bool:
    ran = context.proposed.snapshot.job_version(allocation.job, allocation.version)
    group = ran.group(allocation.group) if ran else None
    return group is None or any(v.sticky and v.source == volume.source for v in group.volumes)


def _homes(context: PlacementContext, request: VolumeRequest) -> list[str] | None:
    """The ids of the nodes that it must choose from, or None if it is free.

    Nomad's claims outlast allocations. They bind an index that has no volume of its own here.
    """
    group, proposed = context.group.name, context.proposed
    claimed = {
        volume.node_id: claim.allocation_id
        for volume in proposed.volumes.dynamic.get(request.source, ())
        for claim in volume.sticky_claims
        if (claim.job, claim.group) == (context.job.key, group)
    }
    last = proposed.last_at_index.get((group, context.request.index))
    if last and _has_used(context, last, request):
        node = context.nodes.get(last.node_id)
        if context.policy.predicts_nomad and node and request.source in node.volumes:
            return None  # Nomad makes no claim on a static volume
        return [next((id for id, holder in claimed.items() if holder == last.id), last.node_id)]
    if not claimed:
        return None
    filled = {a.node_id for (name, _), a in proposed.last_at_index.items() if name == group}
    filled |= {context.nodes[row].id for row in np.flatnonzero(context.own()).tolist()}
    return sorted(claimed.keys() - filled) or None


class StickyVolumes(NodeRule):
    name = "sticky_volume"
    message_subject = ""

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        nodes = context.nodes
        for volume in _sticky(context):
            home, where = "any node", Labels.sparse(len(nodes), {}, "not chosen yet")
            if homes := _homes(context, volume):
                here = {nodes.row[id]: "here" for id in homes if id in nodes.row}
                gone = (
                    "a node that has been removed" if any(homes) else "no node, as it was deleted"
                )
                home = " or ".join(nodes[row].name for row in sorted(here)) or gone
                where = Labels.sparse(len(nodes), here, _ELSEWHERE)
            failed = where.where(lambda label: label == _ELSEWHERE)[rows]
            yield Check(
                self.name,
                failed,
                volume.source,
                home,
                volume.line,
                where,
                nomad_reason=NOMAD_REASON,
            )

    def depends_on_index(self, context: PlacementContext) -> bool:
        return bool(_sticky(context))

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"its own sticky volume {check.subject}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(LACKS, f"its own sticky volume {check.subject}, which is on {check.wanted}")

    def message(self, check: Check, row: int) -> str:
        return f"its own sticky volume {check.subject} is on {check.wanted}"
