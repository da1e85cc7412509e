"""The search box."""

from django.http.response import HttpResponseBase

from schedweb.control.models import Cluster
from schedweb.control.selectors.search import LIMIT, cluster_search
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import search_text


@cluster_page()
def search(request: Request, cluster: Cluster) -> HttpResponseBase:
    text = search_text(request, "q")
    found = cluster_search(cluster, text) if text else None
    template = "clusters/suggestions.html" if request.htmx else "clusters/search.html"
    return show(request, template, {"searched": text, "found": found, "limit": LIMIT})
