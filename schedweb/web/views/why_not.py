"""Why not this node? For a job as things stand, or for a decision as things stood."""

from difflib import get_close_matches
from urllib.parse import urlencode

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from schedweb.control.models import Cluster
from schedweb.control.selectors.engine_types import GroupRecord, Record
from schedweb.control.selectors.evaluations import evaluation_get
from schedweb.control.selectors.job_health import job_health_of
from schedweb.control.selectors.node_checks import job_node_checks
from schedweb.control.selectors.rollouts import outdated_node_ids
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import NotFound
from schedweb.domain.job import JobKey
from schedweb.domain.units import Units
from schedweb.explain.misses import misses
from schedweb.explain.reading import find_rows
from schedweb.explain.report import explain, find_group
from schedweb.explain.why_not import why_not
from schedweb.explain.words import job_name
from schedweb.web.moments import in_moment
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import search_text
from schedweb.web.views.evaluations import record_of
from schedweb.web.views.jobs import show_job
from schedweb.web.views.verdicts import verdict_table

SUGGESTED_NODES = 300


@cluster_page(past=True)
def today(request: Request, cluster: Cluster, key: JobKey) -> HttpResponseBase:
    health, snapshot = job_health_of(cluster, key), snapshot_of(cluster)
    record = job_node_checks(cluster=cluster, user=request.user, job=health.job)
    group = find_group(record, request.GET.get("group"))
    context = _answer(request, record, group)
    if "answer" not in context:
        explanation = explain(record, units=Units.PAGE)
        report = next(each for each in explanation.groups if each.name == group.name)
        context |= {"explanation": explanation, "group": report}
        context |= verdict_table(request, record, group, request.path)
        context["outdated_nodes"] = outdated_node_ids(cluster, key, group.name)
    live = (a for a in snapshot.allocations_of(key).values() if a.live and a.group == group.name)
    context["residents"] = [a for a in live if a.node_id == context.get("node_id")]
    context["source_url"] = reverse("job-source", args=[cluster.name, key])
    return show_job(request, "why_not/today.html", health, context)


@cluster_page()
def back_then(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    evaluation = evaluation_get(cluster, id)
    record = record_of(evaluation)
    job = snapshot_of(cluster).jobs.get(evaluation.key)
    group = find_group(record, request.GET.get("group"))
    today_page = job and reverse("job-why-not", args=[cluster.name, job.key])
    question = request.GET.copy()
    question.setlist("group", [group.name] if job and job.group(group.name) else [])
    context = {
        "evaluation": evaluation,
        "outdated": cluster.index > evaluation.modify_index,
        "decided_at": record.decided_at,
        "job": job,
        "today_url": f"{today_page}?{question.urlencode()}",
        **_answer(request, record, group),
    }
    return show(request, "why_not/back_then.html", context)


@cluster_page(past=True)
def of_named_job(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    """From a node's page, where the job is typed."""
    name = request.GET.get("job", "").strip()
    for key in snapshot_of(cluster).jobs:
        if job_name(key) == name:
            page = reverse("job-why-not", args=[cluster.name, key])
            return redirect(in_moment(f"{page}?{urlencode({'node': id})}", cluster))
    messages.error(request, f'There is no job "{name[:200]}".')
    return redirect(in_moment(reverse("node", args=[cluster.name, id]), cluster))


def _answer(request: Request, record: Record, group: GroupRecord) -> dict[str, object]:
    node = search_text(request, "node")
    context: dict[str, object] = {
        "asked": node,
        "group_name": group.name,
        "group_names": [each.name for each in record.groups],
        "node_names": record.node_names.values[:SUGGESTED_NODES],
    }
    if not node:
        return context
    if len(rows := find_rows(record, node)) > 1:
        return context | {"namesakes": [record.node_ids[row] for row in rows[:SUGGESTED_NODES]]}
    try:
        answer = why_not(record, group, node, Units.PAGE)
    except NotFound:
        return context | {"unknown": True, "similar": _similar(record, node)}
    node_id = answer.verdict.node_id
    rivals = [answer.best] if answer.best and answer.best.node_id != node_id else []
    is_namesake = len(find_rows(record, answer.verdict.node)) > 1
    return context | {
        "answer": answer,
        "asked": node_id if is_namesake else answer.verdict.node,  # the form sends it again
        "node_id": node_id,
        "fitting": len(group.ranking.rows) if group.ranking else 0,
        "compared": [*rivals, answer.candidate] if answer.candidate else [],
        "miss": next(
            (each for each in misses(record, group, Units.PAGE) if each.node_id == node_id), None
        ),
    }


def _similar(record: Record, text: str) -> list[str]:
    names = [name for name in record.node_names.values if name]
    containing = [name for name in names if text.lower() in name.lower()]
    return containing[:5] or get_close_matches(text, names[:SUGGESTED_NODES])
