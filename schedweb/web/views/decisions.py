"""One group of a stored decision, as the page of an evaluation or a reservation shows it."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from django.urls import reverse

from schedweb.control.models import Cluster, Evaluation
from schedweb.control.selectors import evaluations
from schedweb.control.selectors.engine_types import Eviction, GroupRecord, Record
from schedweb.control.selectors.lazy_list import LazyList
from schedweb.control.selectors.moves import moves_might_help
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.units import Units
from schedweb.explain.preemption import Preemption, explain_eviction
from schedweb.explain.ranking import Placement, why_here
from schedweb.explain.reading import explained_checks, node_name
from schedweb.explain.report import explain, find_group
from schedweb.explain.waiting import wakes_when
from schedweb.explain.words import amounts, job_name
from schedweb.web.pages import Request
from schedweb.web.tables import Column, Table
from schedweb.web.views.verdicts import verdict_table


class Placed(NamedTuple):
    choice: int
    placement: Placement


PLACEMENTS = Table[Placed](
    "placements",
    "evaluations/placement_row.html",
    [
        Column("Allocation"),
        Column("Node"),
        Column("Score", style="num"),
        Column("Runner-up"),
        Column("What decided"),
    ],
    csv={
        "allocation": lambda row: row.placement.allocation,
        "node": lambda row: row.placement.node,
        "score": lambda row: row.placement.score,
        "runner-up": lambda row: row.placement.runner_up and row.placement.runner_up.node,
        "what decided": lambda row: row.placement.text,
    },
    size=10,
    prefix="placements-",
)
EVICTIONS = Table[Preemption](
    "evictions",
    "evaluations/eviction_row.html",
    [],
    csv={
        "allocation": lambda row: row.allocation,
        "node": lambda row: row.node,
        "short of": lambda row: amounts(row.short),
        "victims": lambda row: "; ".join(victim.name for victim in row.victims),
        "why this node": lambda row: row.why_node,
    },
    size=4,
    prefix="evictions-",
)


def explained(request: Request, cluster: Cluster, evaluation: Evaluation) -> dict[str, object]:
    """The context for "evaluations/account.html": one group of the record, in full."""
    record = evaluations.evaluation_record(evaluation)
    if record is None or not record.groups:
        return {"evaluation": evaluation}
    group = find_group(record, request.GET.get("group"))
    explanation = explain(record, placements=0, units=Units.PAGE)
    waiting = snapshot_of(cluster).waiting.get(evaluation.key)
    record_id = evaluation.evaluation_id if evaluation.decided_at else evaluation.previous_id
    is_what_waits = waiting is not None and waiting.evaluation_id == record_id
    why_not_page = reverse("evaluation-why-not", args=[cluster.name, evaluation.evaluation_id])
    return {
        "evaluation": evaluation,
        "explanation": explanation,
        "group": next(report for report in explanation.groups if report.name == group.name),
        "record_id": record_id,
        "decided_at": record.decided_at,
        "outdated": cluster.index > evaluation.modify_index,
        "evictions": group.evictions
        and EVICTIONS.of(request, partial(_evictions, cluster, record, group)),
        "placements": PLACEMENTS.of(request, partial(_placements, record, group)),
        "waiting": waiting,
        "offers_moves": not record.fits and moves_might_help(snapshot_of(cluster), evaluation.key),
        "wakes_on": wakes_when(waiting, record) if waiting and is_what_waits else "",
        **(verdict_table(request, record, group, why_not_page) if explained_checks(group) else {}),
    }


def _placements(record: Record, group: GroupRecord, search: str, sort: str) -> Sequence[Placed]:
    """A search is for part of a node's name."""
    choices: Sequence[int] = range(len(group.choices))
    if search:
        named = record.node_names.where(lambda name: search.lower() in (name or "").lower())
        choices = [at for at, choice in enumerate(group.choices) if named[choice.row]]
    return LazyList(choices, lambda some: [Placed(at, why_here(record, group, at)) for at in some])


def _evictions(
    cluster: Cluster, record: Record, group: GroupRecord, search: str, sort: str
) -> Sequence[Preemption]:
    """A search is for part of the name of a node, or of a victim's job."""

    def names(eviction: Eviction) -> str:
        node = node_name(record, group.choices[eviction.choice].row)
        return " ".join([node, *(job_name(victim.job) for victim in eviction.victims)]).lower()

    def accounts(chosen: Sequence[Eviction]) -> list[Preemption]:
        fates = evaluations.victim_fates(
            cluster, [v.allocation_id for e in chosen for v in e.victims]
        )
        return [explain_eviction(record, group, each, fates, Units.PAGE) for each in chosen]

    return LazyList(
        [e for e in group.evictions if not search or search.lower() in names(e)], accounts
    )
