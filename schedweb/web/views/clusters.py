"""The list of clusters; making, configuring, forking and deleting one."""

from django.db.models import Count, OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from schedweb.control import access, models
from schedweb.control.access import Ability
from schedweb.control.forms import originals
from schedweb.control.forms.clusters import DeleteForm, NameForm, NewClusterForm, SettingsForm
from schedweb.control.models import Cluster
from schedweb.control.services import clusters
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.explain.words import count
from schedweb.web.actions import Done, Editing, Prompt, ask, posted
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
_COUNTED = {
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
    here, can = reverse("settings", args=[cluster.name]), request.frame.can
    if request.method == "POST":
        access.require(request.user, Ability.CONFIGURE)

    def go(form: SettingsForm) -> Done:
        clusters.cluster_update(cluster=cluster, user=request.user, settings=form.changes())
        return Done("Saved the settings.", here)

    form = SettingsForm(posted(request))
    form.fill(cluster, configure=can["configure"], administer=can["administer"])
    prompt = Prompt("Settings", "Save", here, template="clusters/settings.html")
    return ask(request, prompt, form, go, editing=Editing(cluster, originals.of_settings))


@cluster_page(Ability.OPERATE)
def fork(request: Request, cluster: Cluster) -> HttpResponseBase:
    def go(form: NameForm) -> Done:
        asked = form.cleaned_data["name"]
        name = clusters.cluster_fork(cluster=cluster, user=request.user, name=asked).name
        return Done(
            f"This is {name}, a simulated copy of {cluster}.", reverse("overview", args=[name])
        )

    effects = [
        f"This copies {_contents(cluster)} into a new simulated cluster, where you can try"
        f" anything. {cluster} stays as it is."
    ]
    prompt = Prompt(f"Fork {cluster}", "Fork", reverse("settings", args=[cluster.name]), effects)
    form = NameForm(posted(request), initial={"name": f"{cluster.name[:58]}-fork"})
    form.fields["name"].required = False  # so that one click forks, under a name that is free
    return ask(request, prompt, form, go)


@cluster_page(Ability.ADMINISTER)
def delete(request: Request, cluster: Cluster) -> HttpResponseBase:
    def go(form: DeleteForm) -> Done:
        if form.cleaned_data["name"] != cluster.name:
            raise Refused(f'Nothing was deleted: the name is "{cluster}".')
        clusters.cluster_delete(cluster=cluster, user=request.user)
        return Done(f"Deleted the cluster {cluster}.", reverse("clusters"))

    effects = [f"This deletes {_contents(cluster)}, with all their history. It cannot be undone."]
    if cluster.is_mirror:
        effects.append("Only this copy goes. The Nomad cluster is not touched.")
    back = reverse("settings", args=[cluster.name])
    prompt = Prompt(f"Delete {cluster}?", "Delete cluster", back, effects, danger=True)
    editing = Editing(cluster, originals.of_cluster)
    return ask(request, prompt, DeleteForm(posted(request)), go, editing=editing)


def _contents(cluster: Cluster) -> str:
    snapshot = snapshot_of(cluster)
    return f"{count(len(snapshot.nodes), 'node')} and {count(len(snapshot.jobs), 'job')}"
