"""Draining a node, changing its state, and removing it."""

from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control.access import Ability
from schedweb.control.actions import nodes
from schedweb.control.actions.base import Action
from schedweb.control.models import Cluster, Node
from schedweb.control.selectors.allocations import node_get
from schedweb.web.actions import perform
from schedweb.web.pages import Request, cluster_page

_PREVIEWS: dict[type[Action[Node]], str] = {
    nodes.Drain: "node-drain-preview",
    nodes.MarkDown: "node-loss-preview",
    nodes.Remove: "node-loss-preview",
}


@cluster_page(Ability.OPERATE)
def change(
    request: Request, cluster: Cluster, id: str, action: type[Action[Node]]
) -> HttpResponseBase:
    row, back = node_get(cluster, id), reverse("node", args=[cluster.name, id])
    preview = reverse(_PREVIEWS[action], args=[cluster.name, id]) if action in _PREVIEWS else ""
    then = reverse("nodes", args=[cluster.name]) if action is nodes.Remove else back
    return perform(request, action(row), back, then=then, preview=preview)


@cluster_page(Ability.OPERATE)
def eligibility(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    action = nodes.MakeEligible if request.POST.get("eligible") == "true" else nodes.MakeIneligible
    return perform(request, action(node_get(cluster, id)), reverse("node", args=[cluster.name, id]))
