"""A namespace: its use against its quota and its share, and setting those."""

from functools import partial

from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control.access import Ability
from schedweb.control.forms import originals
from schedweb.control.forms.namespaces import NewNamespaceForm, QuotaForm, quota_values
from schedweb.control.models import Cluster
from schedweb.control.selectors import namespaces
from schedweb.control.services.namespaces import namespace_apply, namespace_create
from schedweb.control.store.snapshots import snapshot_of
from schedweb.web.actions import Done, Prompt, ask, posted
from schedweb.web.charts import namespace_charts
from schedweb.web.pages import Request, cluster_page, show

SHOWN = 15  # of its jobs

_QUOTA = "New work that would go over a limit waits. What runs already is never stopped."
_BUDGET = "In a mirror this is a budget. It is shown and alerted on, and Nomad knows nothing of it."


@cluster_page(past=True)
def namespace_page(request: Request, cluster: Cluster, name: str) -> HttpResponseBase:
    use = namespaces.namespace_use(cluster, name)
    holders = namespaces.namespace_holders(cluster, use)
    context = {
        "use": use,
        "namespace": use.namespace,
        "noun": "budget" if cluster.is_mirror else "quota",
        "holders": holders[:SHOWN],
        "holder_count": len(holders),
        "waiting": sum(key.namespace == name for key in snapshot_of(cluster).waiting),
        "cost": namespaces.namespace_cost(cluster, name),
        "trend": namespace_charts(request, cluster, use),
    }
    return show(request, "namespaces/namespace.html", context)


@cluster_page(Ability.CONFIGURE)
def edit(request: Request, cluster: Cluster, name: str) -> HttpResponseBase:
    namespace = namespaces.namespace_use(cluster, name).namespace
    back = reverse("namespace", args=[cluster.name, name])
    noun, effect = ("budget", _BUDGET) if cluster.is_mirror else ("quota", _QUOTA)

    def go(form: QuotaForm) -> Done:
        namespace_apply(cluster=cluster, user=request.user, name=name, fields=form.given())
        return Done(f"Saved the {noun} and weight of {name}.", back)

    prompt = Prompt(f"The {noun} and weight of {name}", "Save", back, [effect])
    form = QuotaForm(posted(request), initial=quota_values(namespace))
    return ask(request, prompt, form, go, editing=partial(originals.of_namespace, name=name))


@cluster_page(Ability.CONFIGURE)
def create(request: Request, cluster: Cluster) -> HttpResponseBase:
    def go(form: NewNamespaceForm) -> Done:
        name = form.cleaned_data["name"]
        namespace_create(cluster=cluster, user=request.user, name=name, fields=form.given())
        return Done(f"Added the namespace {name}.", reverse("namespace", args=[cluster.name, name]))

    back = reverse("settings", args=[cluster.name])
    prompt = Prompt("New namespace", "Add namespace", back, [_QUOTA])
    return ask(request, prompt, NewNamespaceForm(posted(request)), go)
