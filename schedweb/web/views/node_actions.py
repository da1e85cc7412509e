"""Draining a node, changing its state, and removing it."""

from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control.access import Ability
from schedweb.control.forms.nodes import DrainForm, node_original
from schedweb.control.models import Cluster
from schedweb.control.selectors.allocations import node_get
from schedweb.control.services import nodes
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.node import Node
from schedweb.explain.words import count, job_name, listing
from schedweb.web.actions import Done, Editing, Prompt, act, ask, confirm, posted
from schedweb.web.pages import Request, cluster_page


@cluster_page(Ability.OPERATE)
def drain(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    node, back = _find(cluster, id)

    def go(form: DrainForm) -> Done:
        nodes.node_drain(cluster=cluster, user=request.user, node_id=id, **form.cleaned_data)
        return Done(f"Started to drain {node.name}.", back)

    effects = [
        _residents(cluster, node),
        "It takes no new work. Services move a few at a time, as their migrate blocks allow;"
        " batch work may finish until the deadline; system jobs stop last.",
    ]
    preview = reverse("node-drain-preview", args=[cluster.name, id])
    prompt = Prompt(
        f"Drain {_title(cluster, node)}?", "Drain", back, effects, True, preview=preview
    )
    return ask(request, prompt, DrainForm(posted(request)), go, editing=_editing(cluster, id))


@cluster_page(Ability.OPERATE)
def cancel_drain(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    node, back = _find(cluster, id)

    def go() -> Done:
        nodes.node_cancel_drain(cluster=cluster, user=request.user, node_id=id)
        return Done(f"Cancelled the drain. {node.name} takes work again.", back)

    return act(request, back, go)


@cluster_page(Ability.OPERATE)
def eligibility(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    (node, back), eligible = _find(cluster, id), request.POST.get("eligible") == "true"

    def go() -> Done:
        nodes.node_set_eligibility(
            cluster=cluster, user=request.user, node_id=id, eligible=eligible
        )
        state = (
            "eligible again" if eligible else "ineligible: what runs there stays, and no more comes"
        )
        return Done(f"{node.name} is {state}.", back)

    return act(request, back, go)


@cluster_page(Ability.OPERATE)
def mark_ready(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    node, back = _find(cluster, id)

    def go() -> Done:
        nodes.node_set_status(cluster=cluster, user=request.user, node_id=id, status="ready")
        return Done(f"{node.name} is up again.", back)

    return act(request, back, go)


@cluster_page(Ability.OPERATE)
def mark_down(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    node, back = _find(cluster, id)

    def go() -> Done:
        nodes.node_set_status(cluster=cluster, user=request.user, node_id=id, status="down")
        return Done(f"{node.name} is down.", back)

    title = f"Mark {_title(cluster, node)} down?"
    return confirm(
        request, _losing(cluster, node, title, "Mark down"), go, editing=_editing(cluster, id)
    )


@cluster_page(Ability.OPERATE)
def remove(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    node = snapshot_of(cluster).node(id)

    def go() -> Done:
        nodes.node_remove(cluster=cluster, user=request.user, node_id=id)
        return Done(f"Removed {node.name}.", reverse("nodes", args=[cluster.name]))

    title = f"Remove {_title(cluster, node)} from the cluster?"
    return confirm(
        request, _losing(cluster, node, title, "Remove"), go, editing=_editing(cluster, id)
    )


def _losing(cluster: Cluster, node: Node, title: str, button: str) -> Prompt:
    back, preview = (
        reverse(to, args=[cluster.name, node.id]) for to in ("node", "node-loss-preview")
    )
    effects = [
        _residents(cluster, node),
        "Whatever runs there is lost at once, and is replaced elsewhere if there is room.",
    ]
    return Prompt(title, button, back, effects, True, preview=preview)


def _editing(cluster: Cluster, id: str) -> Editing:
    return Editing(cluster, lambda locked: node_original(node_get(locked, id)))


def _title(cluster: Cluster, node: Node) -> str:
    return snapshot_of(cluster).nodes.title(node)


def _find(cluster: Cluster, id: str) -> tuple[Node, str]:
    return snapshot_of(cluster).node(id), reverse("node", args=[cluster.name, id])


def _residents(cluster: Cluster, node: Node) -> str:
    occupancy = snapshot_of(cluster).occupancy(node.id)
    jobs = sorted({job_name(each.job) for each in occupancy.allocations})
    reservations = sorted({f"reservation {held.reservation}" for held in occupancy.holds})
    runs = f"{count(len(occupancy.allocations), 'allocation')}, of {listing(jobs, limit=8)}"
    holds = f" It holds room for {listing(reservations, limit=3)}." if reservations else ""
    return f"{node.name} runs {runs if jobs else 'nothing'}.{holds}"
