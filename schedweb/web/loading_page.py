"""A loading page, shown first where advice about a large cluster takes seconds."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from django.http.response import HttpResponseBase

from schedweb.control.models import Cluster
from schedweb.control.store.snapshots import snapshot_of
from schedweb.web.pages import Request, show

P = ParamSpec("P")
ClusterView = Callable[Concatenate[Request, Cluster, P], HttpResponseBase]

LARGE = 500  # nodes


def takes_a_while(
    heading: str, *, only_if_asked: bool = False
) -> Callable[[ClusterView[P]], ClusterView[P]]:
    """With `only_if_asked`, the page without a query is just a form, and shows at once."""

    def decorate(view: ClusterView[P]) -> ClusterView[P]:
        @wraps(view)
        def announced(
            request: Request, cluster: Cluster, /, *args: P.args, **kwargs: P.kwargs
        ) -> HttpResponseBase:
            asks = bool(request.GET) or not only_if_asked
            if asks and "wait" not in request.GET and len(snapshot_of(cluster).nodes) > LARGE:
                query = request.GET.copy()
                query["wait"] = "1"
                context = {"heading": heading, "onward": f"?{query.urlencode()}"}
                return show(request, "working.html", context)
            return view(request, cluster, *args, **kwargs)

        return announced

    return decorate
