"""The list of evaluations, and one evaluation with its whole explanation."""

from typing import get_args

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from schedweb.control.models import Cluster, Evaluation
from schedweb.control.models.evaluations import EvaluationStatus
from schedweb.control.selectors import evaluations
from schedweb.control.selectors.allocation_history import allocation_placed
from schedweb.control.selectors.causes import rollout_obstacle
from schedweb.control.selectors.engine_types import Record
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import NotFound
from schedweb.explain.report import find_group
from schedweb.explain.words import job_name
from schedweb.web.export import iso_time
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Column, Filter, Table, TablePage
from schedweb.web.views.decisions import explained

EVALUATIONS = Table[Evaluation](
    "evaluations",
    "evaluations/row.html",
    [
        Column("Of", "job_id"),
        Column("Outcome"),
        Column("Because", "trigger", "wide-only"),
        Column("Summary"),
        Column("When", "modified_at", "num"),
    ],
    csv={
        "id": lambda row: row.evaluation_id,
        "of": lambda row: job_name(row.key),
        "type": lambda row: row.job_type,
        "trigger": lambda row: row.trigger,
        "status": lambda row: row.status,
        "placed": lambda row: row.placed if row.decided_at else None,
        "wanted": lambda row: row.wanted if row.decided_at else None,
        "summary": lambda row: row.cause or row.summary,
        "created": lambda row: iso_time(row.created_at),
        "decided": lambda row: iso_time(row.decided_at),
    },
)


@cluster_page()
def evaluation_list(request: Request, cluster: Cluster) -> HttpResponseBase:
    listing = evaluation_table(request, evaluations.evaluations_of(cluster))
    return show(request, "evaluations/list.html", {"evaluations": listing})


@cluster_page()
def evaluation_page(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    evaluation = evaluations.evaluation_get(cluster, id)
    request.layout.namespace = evaluation.namespace
    is_current = (
        evaluations.evaluations_of(cluster, evaluation.key).filter(pk=evaluation.pk).exists()
    )
    latest = evaluations.evaluation_latest(cluster, evaluation.key) if is_current else None
    is_over = evaluation.status not in ("pending", "blocked")
    job = snapshot_of(cluster).jobs.get(evaluation.key) if is_current else None
    context = {
        "newer": latest if is_over and latest != evaluation else None,
        "job": job,
        "stall": job and rollout_obstacle(cluster, evaluation),
        "today_url": job and reverse("job-why-not", args=[cluster.name, job.key]),
    }
    return show(
        request, "evaluations/evaluation.html", context | explained(request, cluster, evaluation)
    )


@cluster_page()
def placement(
    request: Request, cluster: Cluster, id: str, group: str, choice: int
) -> HttpResponseBase:
    record = record_of(evaluations.evaluation_get(cluster, id))
    row = allocation_placed(cluster, id, record, find_group(record, group), choice)
    return redirect("allocation", cluster.name, row.allocation_id)


def evaluation_table(request: Request, rows: QuerySet[Evaluation]) -> TablePage[Evaluation]:
    options = {"": "Outcome: any", "short": "fell short"} | {
        s: s for s in get_args(EvaluationStatus)
    }
    status = Filter.of(request, "status", "Outcome", options)
    if status.value:
        rows = (
            rows.filter(fits=False) if status.value == "short" else rows.filter(status=status.value)
        )
    return EVALUATIONS.of_query(request, rows, ["job_id", "evaluation_id", "summary"], [status])


def record_of(evaluation: Evaluation) -> Record:
    if record := evaluations.evaluation_record(evaluation):
        return record
    raise NotFound("This evaluation has no record: it was not decided, or it is no longer kept.")
