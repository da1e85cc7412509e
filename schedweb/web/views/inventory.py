"""Adding nodes: from an inventory, with a preview, or as so many of one shape."""

from collections import Counter

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from schedweb.control.access import Ability
from schedweb.control.forms.nodes import InventoryForm, ShapeForm
from schedweb.control.models import Cluster
from schedweb.control.refusals import status_of
from schedweb.control.revisions import Stale
from schedweb.control.selectors.node_plans import inventory_preview, rehearsal_of, stopping_text
from schedweb.control.services.idempotency import Answer, once
from schedweb.control.services.nodes import nodes_add_numbered, nodes_import
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.explain.words import count, listing
from schedweb.formats.inventory import Inventory
from schedweb.web.actions import Done, Prompt, ask, posted
from schedweb.web.pages import Request, cluster_page, show


@cluster_page(Ability.OPERATE)
def from_inventory(request: Request, cluster: Cluster) -> HttpResponseBase:
    """htmx posts the form, so that the chosen file outlasts a preview or a conflict."""
    back = reverse("nodes", args=[cluster.name])
    form = InventoryForm(posted(request), request.FILES or None)
    context: dict[str, object] = {"back": back, "form": form}
    is_preview, status = "preview" in request.POST, 400 if form.errors else 200
    try:
        if form.is_valid() and not is_preview:
            try:
                return _import(request, cluster, form.inventory(), back)
            except Stale as stale:
                names = [each.name for each in stale.differences if each.name]
                context["outdated"], status = listing(names, limit=10) or "its nodes", 409
        if form.is_valid():
            context |= _preview(request, cluster, form)
    except Refused as refusal:
        form.add_error(None, ValidationError(str(refusal).splitlines()))
        status = status_of(refusal)
    # htmx shows only an answer that succeeded.
    status = 200 if is_preview or request.htmx else status
    return show(request, "nodes/add_inventory.html", context, status)


def _import(
    request: Request, cluster: Cluster, inventory: Inventory, back: str
) -> HttpResponseBase:
    def go() -> Answer:
        seen = request.POST.get("revision", "")
        done = nodes_import(cluster=cluster, user=request.user, inventory=inventory, seen=seen)
        stopped = f" Stopped {stopping_text(done.stopping)}." if done.stopping else ""
        return Answer(back, [(messages.SUCCESS, f"Nodes: {done.summary}.{stopped}")])

    url = once(request, go).url
    return HttpResponseClientRedirect(url) if request.htmx else HttpResponseRedirect(url)


def _preview(request: Request, cluster: Cluster, form: InventoryForm) -> dict[str, object]:
    plan = inventory_preview(cluster=cluster, user=request.user, read=form.reader())
    return {
        "preview": plan,
        "stopping": stopping_text(plan.stopping) if plan.stopping else "",
        "rehearsal": rehearsal_of(cluster, request.user, plan.nodes, plan.volumes),
    }


@cluster_page(Ability.OPERATE)
def from_shape(request: Request, cluster: Cluster) -> HttpResponseBase:
    back = reverse("nodes", args=[cluster.name])

    def go(form: ShapeForm) -> Done:
        name = form.cleaned_data["name"]
        added = nodes_add_numbered(
            cluster=cluster, user=request.user, name=name, numbered_from=form.inventory
        )
        names = added[0].name if len(added) == 1 else f"{added[0].name} to {added[-1].name}"
        return Done(f"Added {count(len(added), 'node')}: {names}.", back)

    prompt = Prompt("Add nodes", "Add nodes", back, template="nodes/add_shape.html")
    form = ShapeForm(posted(request))
    for datacenter, _ in Counter(n.datacenter for n in snapshot_of(cluster).nodes).most_common(1):
        form.initial["datacenter"] = datacenter
    return ask(request, prompt, form, go)
