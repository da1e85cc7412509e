"""The list of clusters; making, configuring, forking and deleting one."""

from typing import Any

from django.db.models import Case, Count, Manager, OuterRef, Subquery, When
from django.db.models.functions import Coalesce
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from schedweb.control import access, models
from schedweb.control.access import Ability
from schedweb.control.actions.clusters import Delete, Fork
from schedweb.control.forms import originals
from schedweb.control.forms.clusters import DeleteForm, NameForm, NewClusterForm, SettingsForm
from schedweb.control.models import Cluster
from schedweb.control.services import clusters
from schedweb.control.store.snapshots import snapshot_of
from schedweb.web.actions import Done, Prompt, ask, perform, posted
from schedweb.web.pages import Request, cluster_page, show, site_page
from schedweb.web.tables import Column, Table

CLUSTERS = Table[Cluster](
    "clusters",
    "clusters/row.html",
    [
        Column("Cluster", "name"),
        Column("Mode", "mode"),
        Column("Strategy", style="wide-only"),
        Column("Nodes", "nodes", "num"),
        Column("Jobs", "jobs", "num"),
        Column("Waiting", "waits", "num"),
        Column("Made", "created_at", "num wide-only"),
    ],
    csv={
        "name": lambda cluster: cluster.name,
        "mode": lambda cluster: cluster.mode,
        "strategy": lambda cluster: cluster.policy.strategy,
    },
    sort="name",
)
_COUNTED: dict[str, Manager[Any]] = {
    "nodes": models.Node.objects,
    "jobs": models.Job.objects,
    "waits": models.Waiting.objects,
}


@site_page()
def home(request: Request) -> HttpResponseBase:
    names = access.visible_clusters(request.user).values_list("name", flat=True)[:2]
    return redirect("overview", next(iter(names))) if len(names) == 1 else redirect("clusters")


@site_page()
def cluster_list(request: Request) -> HttpResponseBase:
    found = access.visible_clusters(request.user)
    for name, rows in _COUNTED.items():
        own = rows.filter(cluster=OuterRef("pk")).values("cluster").annotate(total=Count("pk"))
        found = found.annotate(**{name: Coalesce(Subquery(own.values("total")), 0)})
    if request.user.grants:  # the totals of a cluster that they see in part are not theirs to know
        partly = [each.pk for each in found if not access.can_see(request.user, each)]
        hidden = {name: Case(When(pk__in=partly, then=None), default=name) for name in _COUNTED}
        found = found.annotate(**hidden)
    listing = CLUSTERS.of_query(request, found, ["name"])
    return show(request, "clusters/list.html", {"clusters": listing})


@site_page(Ability.ADMINISTER)
def create(request: Request) -> HttpResponseBase:
    def go(form: NewClusterForm) -> Done:
        name = form.cleaned_data.pop("name")
        clusters.cluster_create(user=request.user, name=name, settings=form.cleaned_data)
        return Done(
            f"Made the cluster {name}. Now add its nodes.", reverse("nodes-add-shape", args=[name])
        )

    prompt = Prompt("New cluster", "Create cluster", reverse("clusters"))
    return ask(request, prompt, NewClusterForm(posted(request)), go)


@cluster_page()
def settings(request: Request, cluster: Cluster) -> HttpResponseBase:
    here, can = reverse("settings", args=[cluster.name]), request.layout.can
    if request.method == "POST":
        access.require(request.user, Ability.CONFIGURE, cluster)

    def go(form: SettingsForm) -> Done:
        clusters.cluster_update(cluster=cluster, user=request.user, settings=form.changes())
        return Done("Saved the settings.", here)

    form = SettingsForm(posted(request))
    form.fill(cluster, configure=can["configure"], administer=can["administer"])
    prompt = Prompt("Settings", "Save", here, template="clusters/settings.html")
    snapshot = snapshot_of(cluster)
    shown = {"namespaces": snapshot.all_namespaces.values(), "pools": snapshot.all_pools.values()}
    return ask(request, prompt, form, go, shown, editing=originals.of_settings)


@cluster_page(Ability.OPERATE, past=True)
def fork(request: Request, cluster: Cluster) -> HttpResponseBase:
    form = NameForm(posted(request), initial={"name": f"{cluster.name[:58]}-fork"})
    form.fields["name"].required = False  # so that one click forks, under a name that is free
    if not clusters.may_name_fork(request.user, cluster):
        form.fields["name"].help_text += " A random ending is added."
    back = reverse("overview" if cluster.past or cluster.scope else "settings", args=[cluster.name])
    return perform(request, Fork(cluster), back, form=form)


@cluster_page(Ability.ADMINISTER)
def delete(request: Request, cluster: Cluster) -> HttpResponseBase:
    back, form = reverse("settings", args=[cluster.name]), DeleteForm(posted(request), cluster)
    return perform(request, Delete(cluster), back, then=reverse("clusters"), form=form)
