"""A cluster's overview: what needs attention, and how full it is."""

from django.http.response import HttpResponseBase

from schedweb.control.models import Cluster
from schedweb.control.selectors.causes import latest_troubles, promotion_warnings
from schedweb.control.selectors.job_health import job_healths
from schedweb.control.selectors.namespaces import namespace_uses
from schedweb.control.selectors.overcommitment import overcommitted_nodes
from schedweb.control.selectors.shortfalls import Shortfall, shortfalls
from schedweb.control.selectors.timeline import Selection, in_brief, timeline
from schedweb.control.selectors.trends import WHOLE_CLUSTER
from schedweb.control.selectors.usage import ClusterUsage, node_values
from schedweb.control.store.snapshots import snapshot_of
from schedweb.web.charts import pool_charts
from schedweb.web.origins import origins_context
from schedweb.web.pages import Request, cluster_page, show

SHOWN = 10  # of each kind of thing


@cluster_page(past=True)
def overview(request: Request, cluster: Cluster) -> HttpResponseBase:
    snapshot, jobs = snapshot_of(cluster), job_healths(cluster)
    nodes, capacity = snapshot.nodes, ClusterUsage(snapshot)
    troubled = sorted((job for job in jobs if job.is_troubled), key=lambda job: job.urgency)
    troubles = latest_troubles(cluster, troubled, SHOWN)
    unheld = [r for r in snapshot.reservations.values() if r.missing and not r.gang]
    unheld = [] if cluster.scope else unheld
    why_unheld = shortfalls(cluster, [each.key for each in unheld[:SHOWN]])
    states = node_values(nodes, "state")
    own = cluster.scope and sum(
        not a.ended for of in snapshot.allocations.values() for a in of.values()
    )
    first, *others = snapshot.all_namespaces.values()
    uses = namespace_uses(cluster) if cluster.scope or others or first.quota else {}
    context = {
        "namespaces": sorted(uses.values(), key=lambda use: -use.standing.share)[:SHOWN],
        "namespace_count": len(uses),
        "jobs": len(jobs),
        "troubled": len(troubled),
        "troubled_jobs": troubles,
        **origins_context(cluster, [each.health.job.key for each in troubles]),
        "promotions": list(promotion_warnings(cluster, jobs).items())[:SHOWN],
        "is_whole": all(job.placed == job.summary.wanted for job in jobs),
        "unheld": [(each, why_unheld.get(each.key, Shortfall())) for each in unheld[:SHOWN]],
        "overcommitted": [] if cluster.scope else overcommitted_nodes(snapshot),
        "waiting": len(snapshot.waiting),
        "nodes": len(nodes),
        "ready": states.pop("ready", 0),
        "away": [
            (state, total, capacity.find("", "name", {"state": state})[:3])
            for state, total in states.items()
            if not cluster.scope
        ],
        "allocations": own if cluster.scope else int(capacity.allocations.sum()),
        "resources": capacity.resources(),
        "datacenters": capacity.parts("datacenter", SHOWN),
        "more_datacenters": max(len(node_values(nodes, "datacenter")) - SHOWN, 0),
        "events": in_brief(cluster, request.user, timeline(cluster, Selection()), 6),
        "trend": None if cluster.scope else pool_charts(request, cluster, WHOLE_CLUSTER),
        "pools": sorted(nodes.pools)[:SHOWN],
    }
    return show(request, "clusters/overview.html", context)
