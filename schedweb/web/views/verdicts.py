"""The node-by-rule table, for a stored decision or for today's state."""

from collections.abc import Callable
from urllib.parse import urlencode

from django.http import HttpRequest

from schedweb.control.selectors.engine_types import GroupRecord, Record
from schedweb.domain.units import Units
from schedweb.explain.funnel import Step, funnel, step_title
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
    steps = funnel(record, group, every=True, units=Units.PAGE)
    shown = Filter.of(request, "show", "Nodes", _SHOWN)
    rules = Filter.of(request, "rules", "Rules", _RULES)
    step = next((each for each in steps if each.index == whole_number(request, "step")), None)
    total = len(record.node_names)
    telling = [s for s in steps if rules.value or s.passing < total or s.rule in _ALWAYS_MATTER]
    # The rule that was clicked, and then the funnel from its end, stay in sight beside the names.
    telling.sort(key=lambda each: (each != step, not each.dropped, -each.index))
    is_ranked = group.ranking is not None and len(group.ranking.rows) > 0 and group.covered is None

    units = Units.JOB_FILE if "export" in request.GET else Units.PAGE  # as the CSV's numbers are

    def find(search: str, sort: str) -> NodeVerdicts:
        at, show = step.index if step else None, shown.value or "all"
        return NodeVerdicts(
            record, group, search=search, step=at, show=show, sort=sort, units=units
        )

    # For a system group, the question is about the few nodes that lack it.
    table = _table(
        record, group, telling, is_ranked, "rank" if group.covered is None else "-failures"
    )
    query = f"?{urlencode({'group': group.name})}&"
    return {
        "verdicts": table.of(request, find, [shown, rules], narrowed=step is not None),
        "rule_indexes": [each.index for each in telling],
        "is_ranked": is_ranked,
        "step": step,
        "current_step": step.index if step else None,
        "nodes_url": request.path + query,
        "why_not_url": f"{why_not_page}{query}node=",
    }


def _table(
    record: Record, group: GroupRecord, telling: list[Step], is_ranked: bool, sort: str
) -> Table[NodeVerdict]:
    node = Column("Node", "node")
    ranked = [Column("Rank", "rank", "num narrow"), node, Column("Score", "score", "num wide-only")]
    return Table(
        "nodes",
        "evaluations/node_row.html",
        [*(ranked if is_ranked else [node]), *(_column(group, step) for step in telling)],
        csv={
            "node": lambda row: row.node,
            "rank": lambda row: row.rank,
            "score": lambda row: row.score,
            "placed": lambda row: row.placed,
            "failures": lambda row: "; ".join(failure.message for failure in row.failures),
            **{each.label: _actual(each.index) for each in funnel(record, group, every=True)},
        },
        sort=sort,
        size=25,
    )


def _column(group: GroupRecord, step: Step) -> Column:
    title, line = step_title(group, step, Units.PAGE), f"line {step.line}" if step.line else ""
    return Column(title, f"rule:{step.index}", "rule", line)


def _actual(index: int) -> Callable[[NodeVerdict], object]:
    return lambda row: row.verdicts[index].actual
