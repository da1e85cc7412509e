"""Adding nodes: from an inventory, with a preview, or as so many of one shape."""

from collections import Counter

from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control.access import Ability
from schedweb.control.forms.nodes import InventoryForm, ShapeForm
from schedweb.control.models import Cluster
from schedweb.control.services.nodes import nodes_add_numbered, nodes_import, nodes_preview
from schedweb.control.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.explain.words import count
from schedweb.web.actions import Done, Prompt, ask, posted
from schedweb.web.pages import Request, cluster_page, show


@cluster_page(Ability.OPERATE)
def from_inventory(request: Request, cluster: Cluster) -> HttpResponseBase:
    back = reverse("nodes", args=[cluster.name])
    prompt = Prompt("Add nodes", "Add nodes", back, template="nodes/add_inventory.html")
    form = InventoryForm(posted(request), request.FILES or None)

    def go(form: InventoryForm) -> Done:
        found = nodes_import(cluster=cluster, user=request.user, inventory=form.inventory())
        return Done(f"Nodes: {found.summary}.", back)

    if "preview" not in request.POST:
        return ask(request, prompt, form, go)
    preview = None
    if form.is_valid():
        try:
            preview = nodes_preview(cluster=cluster, user=request.user, inventory=form.inventory())
        except Refused as refusal:
            for line in str(refusal).splitlines():
                form.add_error(None, line)
    return show(request, prompt.template, {"prompt": prompt, "form": form, "preview": preview})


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
