"""The node-by-rule table, for a stored decision or for today's state."""

from collections.abc import Callable
from urllib.parse import urlencode

from django.http import HttpRequest

from schedweb.engine.record import GroupRecord, Record
from schedweb.explain.funnel import funnel
from schedweb.explain.verdicts import NodeVerdict, NodeVerdicts
from schedweb.web.pages import whole_number
from schedweb.web.tables import Column, Filter, Table

_SHOWN = {"": "All nodes", "fitting": "That fit", "failing": "That fail a rule", "placed": "Chosen"}
_RULES = {"": "Rules that matter", "all": "Every rule"}
_ALWAYS_MATTER = ("cpu", "memory")


def verdict_table(
    request: HttpRequest, record: Record, group: GroupRecord, why_not_page: str
) -> dict[str, object]:
    """The context for "evaluations/nodes.html", and for the funnel that filters it."""
    steps, size = funnel(record, group, every=True), len(record.node_names)
    judged = size - (0 if group.covered is None else int(group.covered.sum()))
    shown, rules = (
        Filter.of(request, "show", "Nodes", _SHOWN),
        Filter.of(request, "rules", "Rules", _RULES),
    )
    telling = [s for s in steps if rules.value or s.passing < judged or s.rule in _ALWAYS_MATTER]
    step = next((each for each in steps if each.index == whole_number(request, "step")), None)
    table = Table[NodeVerdict](
        "nodes",
        "evaluations/node_row.html",
        [
            Column("Rank", "rank", "num narrow"),
            Column("Node", "node"),
            Column("Score", "score", "num"),
            *(
                Column(s.label, f"rule:{s.index}", "rule", f"line {s.line}" if s.line else "")
                for s in telling
            ),
        ],
        csv={
            "node": lambda row: row.node,
            "rank": lambda row: row.rank,
            "score": lambda row: row.score,
            "placed": lambda row: row.placed,
            "failures": lambda row: "; ".join(failure.message for failure in row.failures),
            **{each.label: _actual(each.index) for each in steps},
        },
        sort="rank",
        size=25,
    )

    def find(search: str, sort: str) -> NodeVerdicts:
        at, show = step.index if step else None, shown.value or "all"
        return NodeVerdicts(record, group, search=search, step=at, show=show, sort=sort)

    query = f"?{urlencode({'group': group.name})}&"
    return {
        "verdicts": table.of(request, find, [shown, rules], narrowed=step is not None),
        "rule_indexes": {each.index for each in telling},
        "step": step,
        "current_step": step.index if step else None,
        "nodes_url": request.path + query,
        "why_not_url": f"{why_not_page}{query}node=",
    }


def _actual(index: int) -> Callable[[NodeVerdict], object]:
    return lambda row: row.verdicts[index].actual
