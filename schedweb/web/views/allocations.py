"""The list of allocations, one allocation's history, and ending one by hand."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet
from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control import access
from schedweb.control.access import Ability
from schedweb.control.actions.allocations import ACTIONS, Stop
from schedweb.control.actions.base import Action, offered
from schedweb.control.models import Allocation, Cluster
from schedweb.control.selectors.allocation_history import allocation_history
from schedweb.control.selectors.allocations import allocation_get, allocations_in
from schedweb.control.selectors.reservations import used_an_earlier_reservation
from schedweb.control.selectors.timeline import Selection, in_brief, timeline
from schedweb.control.services.allocation_reports import nomad_record
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.domain.units import Units
from schedweb.web.actions import perform
from schedweb.web.export import iso_time
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Column, Filter, Table, TablePage
from schedweb.web.templating.filters import allocation_state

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
    "unknown": Q(desired="run", status="unknown"),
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
    request.layout.namespace = row.namespace
    history, snapshot = allocation_history(cluster, row, Units.PAGE), snapshot_of(cluster)
    placement, allocation = history.placement, row.value
    version = snapshot.job_version(row.key, row.version) or snapshot.jobs.get(row.key)
    group = version.group(row.group) if version else None
    disconnect, since = group.disconnect if group else None, allocation.unknown_since
    entries = timeline(cluster, Selection(job=row.job_id, namespace=row.namespace))
    context = {
        "row": row,
        "offered": offered(_actions_in(cluster) if request.layout.can["report"] else [Stop], row),
        "allocation": allocation,
        "nomad": nomad_record(cluster, request.user, row),
        "disconnect": disconnect,
        "lost_at": since and disconnect and disconnect.replace and since + disconnect.lost_after,
        "history": history,
        "reservation_is_earlier": used_an_earlier_reservation(row),
        "compared": [
            each for each in (placement, placement and placement.runner_up) if each and each.parts
        ],
        "job": snapshot.jobs.get(row.key),
        # Nomad owes a lost allocation nothing, but fills the gap that it left.
        "is_waiting": row.key in snapshot.waiting
        and (not allocation.retired or (cluster.is_mirror and allocation.status == "lost")),
        "events": in_brief(cluster, request.user, entries.filter(allocation_id=id), 10),
    }
    return show(request, "allocations/allocation.html", context)


@cluster_page(Ability.OPERATE)
def end(
    request: Request, cluster: Cluster, id: str, action: type[Action[Allocation]]
) -> HttpResponseBase:
    row = allocation_get(cluster, id)
    access.require(request.user, Ability.OPERATE, cluster, row.namespace)
    if action not in _actions_in(cluster):
        raise Refused("Only in a simulated cluster can an allocation be ended by hand.")
    return perform(request, action(row), reverse("allocation", args=[cluster.name, id]))


def allocation_table(request: Request, rows: QuerySet[Allocation]) -> TablePage[Allocation]:
    state = _state_filter(request)
    rows = rows.filter(_STATES[state.value]) if state.value else rows
    return ALLOCATIONS.of_query(request, rows, ["name", "node_name", "allocation_id"], [state])


def past_allocation_table(request: Request, rows: list[Allocation]) -> TablePage[Allocation]:
    state = _state_filter(request)
    wanted = ("stopping", "stopped") if state.value == "stopped" else (state.value,)
    found = (row for row in rows if not state.value or allocation_state(row.value) in wanted)
    return ALLOCATIONS.of_list(
        request, found, lambda row: f"{row.name} {row.node_name} {row.allocation_id}", [state]
    )


def _state_filter(request: Request) -> Filter:
    return Filter.of(request, "status", "Status", {"": "Status: any"} | {s: s for s in _STATES})


def _actions_in(cluster: Cluster) -> Sequence[type[Action[Allocation]]]:
    """Where there are machines, only they and the admin report that an allocation has ended."""
    return ACTIONS if cluster.mode == "simulated" else [Stop]
