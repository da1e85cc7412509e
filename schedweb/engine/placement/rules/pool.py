"""A job sees only its own node pool, unless that is `all`."""

from collections.abc import Iterator

from schedweb.domain.job import ALL_POOLS
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule
from schedweb.engine.placement.rules.phrases import IS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Rows


class Pool(NodeRule):
    name = "pool"
    stage = "scope"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        job, nodes = context.job, context.nodes
        if job.pool == ALL_POOLS:
            return
        pools = nodes.column("${node.pool}")
        outside = nodes.remember(
            (self.name, job.pool), lambda: pools.where(lambda p: p != job.pool)
        )
        line = job.lines.get("node_pool")
        yield Check(self.name, outside[rows], "node_pool", job.pool, line, pools)

    def lists_others(self, remaining: int) -> bool:
        return not remaining

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, f"in pool {check.wanted}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, f"not in pool {check.wanted}")

    def message(self, check: Check, row: int) -> str:
        return f"is in pool {self.actual(check, row)}, not {check.wanted}"
