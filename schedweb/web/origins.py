"""Since when a job is short: in the page if that is quick to tell, or else loaded after it."""

from collections.abc import Sequence
from urllib.parse import urlencode

from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control import limits
from schedweb.control.models import Cluster
from schedweb.control.services.origins import origins_at_hand, origins_of
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey
from schedweb.web.converters import JobConverter
from schedweb.web.pages import Request, cluster_page, show

MOST_JOBS = 20


def origins_context(cluster: Cluster, keys: Sequence[JobKey]) -> dict[str, object]:
    """For "history/origin.html", and "history/origin_loader.html" once on the page."""
    found, due = origins_at_hand(cluster, keys)
    query = [("job", JobConverter().to_url(key)) for key in due]
    url = f"{reverse('origins', args=[cluster.name])}?{urlencode(query)}" if due else ""
    return {"origins": found, "untraced": due, "origins_url": url}


@cluster_page(past=True)
def origins(request: Request, cluster: Cluster) -> HttpResponseBase:
    names = (name for name in request.GET.getlist("job")[:MOST_JOBS] if name.count("/") == 1)
    jobs = snapshot_of(cluster).jobs
    keys = [key for key in map(JobConverter().to_python, names) if key in jobs]
    try:
        found, refusal = origins_of(cluster=cluster, user=request.user, keys=keys), ""
    except (limits.TooMany, limits.TooCostly) as error:
        found, refusal = {}, str(error)
    context = {"keys": keys, "origins": found, "refusal": refusal}
    return show(request, "history/origins.html", context)
