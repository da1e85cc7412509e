"""Composing a what-if, and reading its answer."""

from operator import attrgetter

from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from schedweb.advice.what_if.changes import KINDS, Step
from schedweb.advice.what_if.entries import Affected
from schedweb.advice.what_if.play import MAX_CHANGES
from schedweb.advice.what_if.totals import GroupShift, NodeShift
from schedweb.control.access import Forbidden
from schedweb.control.actions.clusters import DeleteWhatIf
from schedweb.control.models import Cluster, WhatIf
from schedweb.control.refusals import status_of
from schedweb.control.selectors.what_ifs import (
    what_if_get,
    what_if_is_open,
    what_if_outcome,
    what_if_steps,
    what_if_suggestions,
    what_ifs_of,
)
from schedweb.control.services import what_ifs
from schedweb.control.services.idempotency import Answer, once
from schedweb.domain.errors import Refused
from schedweb.web.actions import Done, act, perform
from schedweb.web.pages import Request, cluster_page, show, with_retry
from schedweb.web.tables import Column, Table
from schedweb.web.what_if import composer
from schedweb.web.what_if.composer import steps_in_url
from schedweb.web.what_if.forms import ChangeForm

FATES = ("stranded", "evicted", "moved", "restarted", "placed", "stopped")

ALLOCATIONS = Table[Affected](
    "allocations",
    "advice/what_if/allocation_row.html",
    [
        Column("Allocation", "allocation"),
        Column("Before", style="wide-only"),
        Column("After", style="wide-only"),
        Column("What happens"),
    ],
    csv={
        name: attrgetter(name)
        for name in ("allocation", "namespace", "cause", "node", "to", "explanation")
    },
    size=25,
)
GROUPS = Table[GroupShift](
    "groups",
    "advice/what_if/group_row.html",
    [Column("Group", "job"), Column("Running", style="num"), Column("Stranded", "stranded", "num")],
    csv={
        name: attrgetter(name)
        for name in ("job", "namespace", "group", "before", "after", "stranded")
    },
    sort="-stranded",
    size=10,
    prefix="groups-",
)
NODES = Table[NodeShift](
    "nodes",
    "advice/what_if/node_row.html",
    [
        Column("Node", "node"),
        Column("State"),
        Column("Allocations", style="num"),
        Column("CPU", style="num wide-only"),
        Column("Memory", style="num wide-only"),
    ],
    csv={
        "node": attrgetter("node"),
        "state": attrgetter("after.state"),
        "allocations before": lambda row: row.before and row.before.allocations,
        "allocations after": attrgetter("after.allocations"),
        "cpu before (MHz)": lambda row: row.before and row.before.cpu_used,
        "cpu after (MHz)": attrgetter("after.cpu_used"),
        "memory before (MB)": lambda row: row.before and row.before.memory_used,
        "memory after (MB)": attrgetter("after.memory_used"),
    },
    size=10,
    prefix="nodes-",
)
ASKED = Table[WhatIf](
    "what-ifs",
    "advice/what_if/asked_row.html",
    [Column("Changes"), Column("Outcome"), Column("Asked", "asked_at", "num")],
    sort="-asked_at",
    size=10,
)


@cluster_page(past=True)
def compose(request: Request, cluster: Cluster) -> HttpResponseBase:
    if request.method != "POST":
        steps = _starting_steps(request, cluster)
        return _composer(request, cluster, composer.forms_for(steps, cluster.policy))
    if "ask" not in request.POST:
        return _composer(request, cluster, composer.rearranged(request.POST, cluster.policy))
    forms = composer.posted_forms(request.POST)
    if not all(form.is_valid() for form in forms):
        return _composer(request, cluster, forms, "Some of this cannot be read; see below.")

    def go() -> Answer:
        steps = [form.step() for form in forms]
        row = what_ifs.what_if_ask(cluster=cluster, user=request.user, steps=steps)
        return Answer(_url_of(cluster, row))

    try:
        return redirect(once(request, go).url)
    except Refused as refusal:
        page = _composer(request, cluster, forms, str(refusal))
        page.status_code = status_of(refusal)
        return with_retry(page, refusal)


@cluster_page()
def answer(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    row = what_if_get(cluster, id)
    outcome = what_if_outcome(row)
    lists = {fate: entries for fate in FATES if (entries := getattr(outcome, fate))}
    fate = asked if (asked := request.GET.get("list", "")) in lists else next(iter(lists), "")
    context = {
        "what_if": row,
        "outcome": outcome,
        "is_editable": what_if_is_open(request.user, row),
        "fates": {fate: len(entries) for fate, entries in lists.items()},
        "fate": fate,
        "allocations": ALLOCATIONS.of_list(
            request, lists.get(fate, []), lambda each: f"{each.allocation} {each.node} {each.to}"
        ),
        "groups": GROUPS.of_list(request, outcome.groups, lambda g: f"{g.job}.{g.group}"),
        "nodes": NODES.of_list(request, outcome.nodes, lambda each: each.node),
    }
    return show(request, "advice/what_if/answer.html", context)


@cluster_page()
def repeat(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    earlier = what_if_get(cluster, id)

    def go() -> Done:
        row = what_ifs.what_if_repeat(cluster=cluster, user=request.user, earlier=earlier)
        return Done(
            f"Asked again. The earlier answer was: {earlier.summary}", _url_of(cluster, row)
        )

    return act(request, _url_of(cluster, earlier), go)


@cluster_page()
def delete(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    row = what_if_get(cluster, id)
    what_ifs.require_may_delete(cluster=cluster, user=request.user, row=row)
    then = reverse("what-if", args=[cluster.name])
    return perform(request, DeleteWhatIf(row), _url_of(cluster, row), then=then)


def _starting_steps(request: Request, cluster: Cluster) -> list[Step]:
    if "from" not in request.GET:
        return steps_in_url(request.GET.get("changes", "[]"))
    row = what_if_get(cluster, request.GET["from"])
    if not what_if_is_open(request.user, row):
        raise Forbidden("You may not read job sources, and this what-if submits a job.")
    return what_if_steps(row)


def _composer(
    request: Request, cluster: Cluster, forms: list[ChangeForm], problem: str = ""
) -> HttpResponseBase:
    context = {
        "forms": forms,
        "kinds": {kind: change.title for kind, change in KINDS.items()},
        "is_full": len(forms) == MAX_CHANGES,
        "problem": problem,
        "suggestions": what_if_suggestions(cluster) if forms else {},
        "asked": ASKED.of_query(request, what_ifs_of(cluster), ["title"]),
    }
    return show(request, "advice/what_if/compose.html", context, 400 if problem else 200)


def _url_of(cluster: Cluster, row: WhatIf) -> str:
    return reverse("what-if-answer", args=[cluster.name, row.what_if_id])
