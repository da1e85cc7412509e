"""Composing a what-if, and reading its answer."""

from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from schedweb.advice.what_if.changes import KINDS, Step
from schedweb.advice.what_if.play import MAX_CHANGES
from schedweb.control.access import Forbidden
from schedweb.control.actions.clusters import DeleteWhatIf
from schedweb.control.models import Cluster, WhatIf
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
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.what_if import composer, tables
from schedweb.web.what_if.composer import steps_in_url
from schedweb.web.what_if.forms import ChangeForm


@cluster_page()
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
        return _composer(request, cluster, forms, str(refusal))


@cluster_page()
def answer(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    row = what_if_get(cluster, id)
    outcome = what_if_outcome(row)
    lists = {fate: entries for fate in tables.FATES if (entries := getattr(outcome, fate))}
    fate = asked if (asked := request.GET.get("list", "")) in lists else next(iter(lists), "")
    context = {
        "what_if": row,
        "outcome": outcome,
        "is_editable": what_if_is_open(request.user, row),
        "fates": {fate: len(entries) for fate, entries in lists.items()},
        "fate": fate,
        "allocations": tables.ALLOCATIONS.of_list(
            request, lists.get(fate, []), lambda each: f"{each.allocation} {each.node} {each.to}"
        ),
        "groups": tables.GROUPS.of_list(request, outcome.groups, lambda g: f"{g.job}.{g.group}"),
        "nodes": tables.NODES.of_list(request, outcome.nodes, lambda each: each.node),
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
        "asked": tables.ASKED.of_query(request, what_ifs_of(cluster), ["title"]),
    }
    return show(request, "advice/what_if/compose.html", context, 400 if problem else 200)


def _url_of(cluster: Cluster, row: WhatIf) -> str:
    return reverse("what-if-answer", args=[cluster.name, row.what_if_id])
