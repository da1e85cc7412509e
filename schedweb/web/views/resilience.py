"""Starting a resilience sweep, following it, and reading what it found."""

from typing import NamedTuple

from django import forms
from django.http.response import HttpResponseBase
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from schedweb.advice.resilience.sweep import Concentration, Loss, Resilience
from schedweb.advice.what_if.changes import LoseNodes
from schedweb.control.actions.clusters import CancelSweep
from schedweb.control.models import Cluster
from schedweb.control.services import sweeps
from schedweb.control.store.snapshots import snapshot_of
from schedweb.web.actions import Done, Prompt, ask, perform, posted
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Column, Table
from schedweb.web.what_if.composer import what_if_url

USUAL = ("node", "rack", "datacenter")


class SweepForm(forms.Form):
    attribute = forms.CharField(max_length=200)


class LinkedLoss(NamedTuple):
    loss: Loss
    what_if: str


LOSSES = Table[LinkedLoss](
    "losses",
    "resilience/loss_row.html",
    [
        Column("Losing", "loss.domain"),
        Column("Stranded", "loss.stranded", "num"),
        Column("Displaced", "loss.allocations", "num wide-only"),
        Column("Evicted", "loss.evicted", "num wide-only"),
        Column("What is left short, and why"),
    ],
    csv={
        "losing": lambda row: row.loss.domain,
        "nodes": lambda row: row.loss.nodes,
        "displaced": lambda row: row.loss.allocations,
        "stranded": lambda row: row.loss.stranded,
        "evicted": lambda row: row.loss.evicted,
        "short": lambda row: ", ".join(f"{each.name} by {each.short}" for each in row.loss.short),
    },
    size=25,
)
CONCENTRATED = Table[Concentration](
    "jobs",
    "resilience/concentration_row.html",
    [Column("Job", "job"), Column("All in", "domain"), Column("Allocations", "allocations", "num")],
    csv={
        "job": lambda row: row.job,
        "namespace": lambda row: row.namespace,
        "group": lambda row: row.group,
        "all in": lambda row: row.domain,
        "allocations": lambda row: row.allocations,
    },
    size=25,
    prefix="jobs-",
)


@cluster_page()
def sweep_list(request: Request, cluster: Cluster) -> HttpResponseBase:
    def start(form: SweepForm) -> Done:
        started = sweeps.sweep_start(cluster=cluster, user=request.user, **form.cleaned_data)
        return Done("The sweep has been queued.", reverse("sweep", args=[cluster.name, started.pk]))

    meta = {key for node in snapshot_of(cluster).nodes for key in node.meta}
    context = {
        "sweeps": sweeps.sweeps_of(cluster),
        "usual": [name for name in USUAL if name != "rack" or name in meta],
        "others": ["class", "pool", *(f"meta.{key}" for key in sorted(meta)[:200])],
    }
    prompt = Prompt("Resilience", "Sweep", "", template="resilience/list.html")
    return ask(request, prompt, SweepForm(posted(request)), start, context)


@cluster_page()
def sweep_page(request: Request, cluster: Cluster, id: int) -> HttpResponseBase:
    sweep = sweeps.sweep_get(cluster, id)
    found = sweep.findings
    losses = [LinkedLoss(loss, _what_if(cluster, found, loss)) for loss in found.losses]
    context = {
        "sweep": sweep,
        "found": found,
        "losses": LOSSES.of_list(request, losses, _searchable),
        "concentrated": CONCENTRATED.of_list(
            request, found.concentrated, lambda row: f"{row.job}.{row.group} {row.domain}"
        ),
    }
    return show(request, "resilience/sweep.html", context)


@cluster_page()
def progress(request: Request, cluster: Cluster, id: int) -> HttpResponseBase:
    sweep = sweeps.sweep_get(cluster, id)
    if sweep.is_finished:
        return HttpResponseClientRefresh()
    return show(request, "resilience/progress.html", {"sweep": sweep, "found": sweep.findings})


@cluster_page()
def cancel(request: Request, cluster: Cluster, id: int) -> HttpResponseBase:
    back = reverse("sweep", args=[cluster.name, id])
    return perform(request, CancelSweep(sweeps.sweep_get(cluster, id)), back)


def _what_if(cluster: Cluster, found: Resilience, loss: Loss) -> str:
    return what_if_url(cluster, [LoseNodes(where={found.attribute: loss.domain})])


def _searchable(row: LinkedLoss) -> str:
    return " ".join([row.loss.domain, *(each.name for each in row.loss.short)])
