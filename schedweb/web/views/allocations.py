"""The list of allocations, one allocation's story, and ending one by hand."""

from typing import Literal

from django.db.models import Q, QuerySet
from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control.access import Ability
from schedweb.control.models import Allocation, Cluster
from schedweb.control.selectors.allocations import allocation_get, allocations_in
from schedweb.control.selectors.events import events_of
from schedweb.control.selectors.lineage import lineage_of
from schedweb.control.selectors.reservations import used_an_earlier_reservation
from schedweb.control.services.allocations import allocation_report, allocation_stop
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.engine.lifecycle.allocations import live_allocation
from schedweb.web.actions import Done, Prompt, confirm
from schedweb.web.export import iso_time
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Column, Filter, Table, TablePage

ALLOCATIONS = Table[Allocation](
    "allocations",
    "allocations/row.html",
    [
        Column("Allocation", "name"),
        Column("Status", "status"),
        Column("Node", "node_name"),
        Column("CPU", style="num wide-only"),
        Column("Memory", style="num wide-only"),
        Column("Version", "version", "num wide-only"),
        Column("Placed", "pk", "num wide-only"),
    ],
    csv={
        "id": lambda row: row.allocation_id,
        "name": lambda row: row.name,
        "namespace": lambda row: row.namespace,
        "node": lambda row: row.node_name,
        "desired": lambda row: row.desired,
        "status": lambda row: row.status,
        "cpu (MHz)": lambda row: row.value.resources.cpu,
        "memory (MB)": lambda row: row.value.resources.memory,
        "version": lambda row: row.version,
        "placed": lambda row: iso_time(row.value.created_at),
    },
)
_STATES = {
    "running": Q(desired="run", status="running"),
    "pending": Q(desired="run", status="pending"),
    "complete": Q(desired="run", status="complete"),
    "failed": Q(status="failed"),
    "lost": Q(status="lost"),
    "evicted": Q(desired="evict"),
    "stopped": Q(desired="stop") & ~Q(status__in=("failed", "lost")),
}


@cluster_page()
def allocation_list(request: Request, cluster: Cluster) -> HttpResponseBase:
    rows = allocations_in(cluster)
    return show(request, "allocations/list.html", {"allocations": allocation_table(request, rows)})


@cluster_page()
def allocation_page(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    row = allocation_get(cluster, id)
    lineage, snapshot = lineage_of(cluster, row), snapshot_of(cluster)
    placement = lineage.placement
    context = {
        "row": row,
        "allocation": row.value,
        "lineage": lineage,
        "reservation_is_earlier": used_an_earlier_reservation(row),
        "compared": [
            each for each in (placement, placement and placement.runner_up) if each and each.parts
        ],
        "job": snapshot.jobs.get(row.key),
        "is_waiting": row.key in snapshot.waiting,
        "events": events_of(cluster, allocation_id=id)[:10],
    }
    return show(request, "allocations/allocation.html", context)


@cluster_page(Ability.OPERATE)
def stop(request: Request, cluster: Cluster, id: str) -> HttpResponseBase:
    row, back = allocation_get(cluster, id), reverse("allocation", args=[cluster.name, id])
    job_type = live_allocation(snapshot_of(cluster), row.key, id).job_type

    def go() -> Done:
        allocation_stop(cluster=cluster, user=request.user, allocation_id=id)
        return Done(f"Stopped {row.name}.", back)

    where = "on the same node" if job_type in ("system", "sysbatch") else "wherever it fits best"
    effects = [f"It stops on {row.node_name}, and its job places another {where}."]
    return confirm(request, Prompt(f"Stop {row.name}?", "Stop allocation", back, effects, True), go)


@cluster_page(Ability.OPERATE)
def end(
    request: Request, cluster: Cluster, id: str, status: Literal["failed", "complete"]
) -> HttpResponseBase:
    """Stand in for the machine, in a cluster that has none."""
    row, back = allocation_get(cluster, id), reverse("allocation", args=[cluster.name, id])
    if cluster.mode != "simulated":
        raise Refused("Only in a simulated cluster can an allocation be ended by hand.")
    if row.value.ended:
        raise Refused(f"{row.name} has already ended.")

    def go() -> Done:
        allocation_report(cluster=cluster, user=request.user, allocation_id=id, status=status)
        return Done(f"Marked {row.name} {status}.", back)

    follows = _aftermath(row.value.job_type, status)
    effects = [f"It ends on {row.node_name}, which frees its room. {follows}"]
    return confirm(
        request, Prompt(f"Mark {row.name} {status}?", f"Mark {status}", back, effects, True), go
    )


def allocation_table(request: Request, rows: QuerySet[Allocation]) -> TablePage[Allocation]:
    state = Filter.of(request, "status", "Status", {"": "Status: any"} | {s: s for s in _STATES})
    rows = rows.filter(_STATES[state.value]) if state.value else rows
    return ALLOCATIONS.of_query(request, rows, ["name", "node_name", "allocation_id"], [state])


def _aftermath(job_type: str, status: str) -> str:
    if job_type == "system":
        return "It is replaced only when its job is next evaluated."
    if job_type == "sysbatch":
        return "That counts as its job's one run on this node."
    if status == "failed":
        return "Its job's reschedule policy says whether it is replaced, and when."
    return "Its work is then done." if job_type == "batch" else "A service is placed again."
