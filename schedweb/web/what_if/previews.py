"""An action's effects, tried on a copy of the cluster and shown in its confirmation."""

from django.http.response import HttpResponseBase
from msgspec.structs import replace

from schedweb.advice.what_if.changes import DrainNodes, LoseNodes, ScaleJob, Step, SubmitJob
from schedweb.control.access import Ability
from schedweb.control.forms.jobs import ScaleForm
from schedweb.control.forms.nodes import DrainForm
from schedweb.control.models import Cluster
from schedweb.control.selectors.jobs import job_version_get
from schedweb.control.selectors.what_ifs import node_selection
from schedweb.control.services.what_ifs import what_if_preview
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.domain.units import Units
from schedweb.jobspec import job_source
from schedweb.web.diffs import authored_text
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.what_if.composer import what_if_url

TEMPLATE = "advice/what_if/preview.html"


@cluster_page()
def drain(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    nodes, form = node_selection(cluster, id), DrainForm(request.GET)
    if not form.is_valid():
        return show(request, TEMPLATE, {"problem": "The deadline cannot be read."})
    return _preview(request, cluster, DrainNodes(nodes=nodes, **form.cleaned_data))


@cluster_page()
def loss(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    return _preview(request, cluster, LoseNodes(nodes=node_selection(cluster, id)))


@cluster_page()
def scale(request: Request, cluster: Cluster, key: JobKey, group: str) -> HttpResponseBase:
    form = ScaleForm(request.GET)
    if not form.is_valid():
        return show(request, TEMPLATE, {"problem": "The count must be a whole number, 0 or more."})
    step = ScaleJob(job=key.id, namespace=key.namespace, group=group, **form.cleaned_data)
    return _preview(request, cluster, step)


@cluster_page(Ability.READ_SOURCES)
def revert(request: Request, cluster: Cluster, key: JobKey, version: int) -> HttpResponseBase:
    # The version as stored: its file would lack any scaling since, and does not fit in a link.
    old = replace(job_version_get(cluster, key, version).value, stopped=False)
    return _preview(
        request, cluster, SubmitJob(source=job_source(authored_text(old))), linked=False
    )


def _preview(
    request: Request, cluster: Cluster, step: Step, linked: bool = True
) -> HttpResponseBase:
    try:
        outcome = what_if_preview(
            cluster=cluster, user=request.user, steps=[step], units=Units.PAGE
        )
    except Refused as refusal:
        return show(request, TEMPLATE, {"problem": str(refusal)})
    worst_first = [*outcome.stranded, *outcome.evicted, *outcome.moved, *outcome.placed]
    entries = list(dict.fromkeys(worst_first))
    url = what_if_url(cluster, [step]) if linked else ""
    return show(request, TEMPLATE, {"outcome": outcome, "entries": entries, "url": url})
