"""A node must offer each host volume, and a writer needs a writable one."""

from collections.abc import Iterator
from functools import partial

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule
from schedweb.engine.placement.rules.phrases import HAS, LACKS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Labels, Rows
from schedweb.engine.state.node_table import NodeTable


def _offers(nodes: NodeTable) -> dict[str, dict[int, str]]:
    """By volume, then by row, the access that the node gives."""
    offers: dict[str, dict[int, str]] = {}
    for row, node in enumerate(nodes):
        for source, read_only in node.volumes.items():
            offers.setdefault(source, {})[row] = "read-only" if read_only else "writable"
    return offers


def _refuses(wanted: str, access: str | None) -> bool:
    return access == "missing" or (access, wanted) == ("read-only", "writable")


class Volumes(NodeRule):
    name = "volume"
    message_subject = ""
    others = "on others it is"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        nodes = context.nodes
        for volume in context.group.volumes:
            source = volume.source + (f"[{context.request.index}]" if volume.per_alloc else "")
            wanted = "readable" if volume.read_only else "writable"
            offers = nodes.remember(self.name, partial(_offers, nodes)).get(source, {})
            column = partial(Labels.sparse, len(nodes), offers, "missing")
            access = column() if volume.per_alloc else nodes.remember((self.name, source), column)
            failed = access.where(partial(_refuses, wanted))[rows]
            reason = "missing compatible host volumes"
            yield Check(self.name, failed, source, wanted, volume.line, access, nomad_reason=reason)

    def depends_on_index(self, context: PlacementContext) -> bool:
        return any(volume.per_alloc for volume in context.group.volumes)

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"{check.wanted} volume {check.subject}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(LACKS, f"{check.wanted} volume {check.subject}")

    def message(self, check: Check, row: int) -> str:
        return f"host volume {check.subject} is {self.actual(check, row)}"
