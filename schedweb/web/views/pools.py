"""A node pool: how full it is, and has been."""

from django.http.response import HttpResponseBase

from schedweb.control.models import Cluster
from schedweb.control.selectors.usage import ClusterUsage, pool_rows
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import NotFound
from schedweb.web.charts import pool_charts
from schedweb.web.pages import Request, cluster_page, show


@cluster_page(past=True)
def pool_page(request: Request, cluster: Cluster, name: str) -> HttpResponseBase:
    snapshot = snapshot_of(cluster)
    pool = snapshot.all_pools.get(name)
    if pool is None:
        raise NotFound(f'There is no node pool "{name}".')
    rows = pool_rows(snapshot.nodes, name)
    context = {
        "pool": pool,
        "pools": sorted(snapshot.nodes.pools),
        "nodes": len(rows),
        "resources": ClusterUsage(snapshot).resources(rows),
        "trend": pool_charts(request, cluster, name),
    }
    return show(request, "history/pool.html", context)
