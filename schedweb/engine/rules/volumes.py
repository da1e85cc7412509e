"""A node must offer each host volume, and a writer needs a writable one."""

from collections.abc import Iterator
from functools import partial

from schedweb.domain.node import Node
from schedweb.engine.arrays import Mask, Rows
from schedweb.engine.record import Check
from schedweb.engine.rules.base import Rule
from schedweb.engine.seeker import Seeker


def _access(source: str, node: Node) -> str:
    if source not in node.volumes:
        return "missing"
    return "read-only" if node.volumes[source] else "writable"


def _refuses(wanted: str, access: str | None) -> bool:
    return access == "missing" or (access, wanted) == ("read-only", "writable")


class Volumes(Rule):
    name = "volume"

    def judge(self, seeker: Seeker, rows: Rows) -> Iterator[Check]:
        for volume in seeker.group.volumes:
            source = volume.source + (f"[{seeker.request.index}]" if volume.per_alloc else "")
            wanted = "readable" if volume.read_only else "writable"
            access = seeker.nodes.labels((self.name, source), partial(_access, source))
            failed = access.where(partial(_refuses, wanted))[rows]
            reason = "missing compatible host volumes"
            yield Check(self.name, failed, source, wanted, volume.line, access, nomad_reason=reason)

    def keeps(self, seeker: Seeker) -> Mask | bool:
        # Each allocation has a volume of its own under per_alloc, so no one mask is true of all.
        return any(volume.per_alloc for volume in seeker.group.volumes) or super().keeps(seeker)

    def passing(self, check: Check) -> str:
        return f"with {check.wanted} volume {check.subject}"

    def failing(self, check: Check) -> str:
        return f"without {check.wanted} volume {check.subject}"

    def message(self, check: Check, row: int) -> str:
        return f"host volume {check.subject} is {self.actual(check, row)}"
