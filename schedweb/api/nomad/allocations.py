"""Allocations: of the cluster, or of one job, node, evaluation or deployment."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import msgspec
from django.db.models import QuerySet

from schedweb.api.nomad import evaluations, jobs
from schedweb.api.nomad.calls import Call, receipt
from schedweb.api.nomad.pages import Page, in_namespace, page_of, with_prefix
from schedweb.control import access
from schedweb.control.models import Allocation, Cluster
from schedweb.control.selectors.allocations import allocation_get, allocations_of, node_get
from schedweb.control.selectors.evaluations import record_get
from schedweb.control.selectors.incarnations import current_allocations
from schedweb.control.selectors.jobs import deployment_get, job_version_get
from schedweb.control.services.allocations import allocation_stop
from schedweb.control.store.history import storable
from schedweb.control.store.queries import evicted_allocations
from schedweb.domain import allocation, job
from schedweb.domain.errors import NotFound
from schedweb.formats.nomad.allocation_documents import allocation_document, allocation_stub
from schedweb.formats.nomad.filters import required_values
from schedweb.formats.nomad.metrics import placement_metrics
from schedweb.formats.nomad.wire import Document, nanoseconds

_COLUMNS = {  # the fields of a stub that a filter's "==" can look up in the table
    "ID": "allocation_id",
    "Name": "name",
    "Namespace": "namespace",
    "JobID": "job_id",
    "TaskGroup": "group",
    "NodeID": "node_id",
    "NodeName": "node_name",
    "EvalID": "evaluation_id",
    "DesiredStatus": "desired",
    "ClientStatus": "status",
}


class _Listed(NamedTuple):
    """The columns that a stub needs. Model instances would be a third of a list's cost."""

    pk: int
    allocation_id: str
    node_id: str
    node_name: str
    data: str
    create_index: int
    modify_index: int
    modified_at: float


R = TypeVar("R", Allocation, _Listed)
_decode = msgspec.json.Decoder(allocation.Allocation).decode


class _Evictions:
    """The victims of allocations. They were on the same node, and each node is read once."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._nodes_read: set[str] = set()
        self._by_evictor: dict[str, list[str]] = defaultdict(list)

    def of(self, rows: Sequence[R]) -> Iterator[tuple[R, Sequence[str]]]:
        """Each row, with the ids of its victims."""
        nodes = {row.node_id for row in rows} - self._nodes_read
        self._nodes_read |= nodes
        for victim in evicted_allocations(self._cluster.pk, nodes):
            if self._cluster.shows(victim.namespace):
                self._by_evictor[victim.value.evicted_by].append(victim.allocation_id)
        return ((row, self._by_evictor.get(row.allocation_id, ())) for row in rows)


def listed(call: Call) -> Page:
    prefix = call.text("prefix")
    rows = in_namespace(call, Allocation, unindexed=not prefix)
    return _stubs(call, with_prefix(rows, "allocation_id", prefix))


def of_job(call: Call, job_id: str) -> Page:
    """Those of an earlier job of the same name, since purged, are listed only with `all`."""
    rows = allocations_of(call.cluster, call.key(job_id))
    return _stubs(call, rows if call.flag("all") else current_allocations(rows))


def of_evaluation(call: Call, evaluation_id: str) -> Page:
    key = evaluations.row_of(call, evaluation_id).key
    return _stubs(call, allocations_of(call.cluster, key).filter(evaluation_id=evaluation_id))


def of_deployment(call: Call, deployment_id: str) -> Page:
    row = deployment_get(call.cluster, deployment_id)
    return _stubs(call, allocations_of(call.cluster, row.key).filter(version=row.version))


def of_node(call: Call, node_id: str) -> Page:
    """Whole documents, but without the metrics, which would take a record for each."""
    access.require_node(call.user, call.cluster, node_id)
    node = node_get(call.cluster, node_id)
    rows = Allocation.objects.filter(cluster=call.cluster, node_id=node.node_id)
    evictions, job_at = _Evictions(call.cluster), cache(partial(_job_at, call))

    def write(batch: Sequence[Allocation]) -> Iterator[tuple[Allocation, Document]]:
        return ((row, _whole(row, job_at, victims)) for row, victims in evictions.of(batch))

    return page_of(call, rows, write)


def read(call: Call, allocation_id: str) -> Document:
    ((row, victims),) = _Evictions(call.cluster).of([allocation_get(call.cluster, allocation_id)])
    return _whole(row, partial(_job_at, call), victims) | {"Metrics": _metrics(call, row.value)}


def without_job(row: Allocation) -> Document:
    return allocation_document(row.value, row.node_name, job={}) | _stamps(row) | {"Job": None}


def stop(call: Call, allocation_id: str) -> Document:
    outcome = allocation_stop(cluster=call.cluster, user=call.user, allocation_id=allocation_id)
    return receipt(outcome)


def _stubs(call: Call, rows: QuerySet[Allocation]) -> Page:
    evictions, scope = _Evictions(call.cluster), call.cluster.scope
    resources, task_states = call.flag("resources"), call.flag("task_states", default=True)

    def write(batch: Sequence[Any]) -> Iterator[tuple[Any, Document]]:
        for row, victims in evictions.of(batch if scope else list(map(_Listed._make, batch))):
            stub = allocation_stub(
                _decode(row.data),
                row.node_name,
                resources=resources,
                task_states=task_states,
                evicted=victims,
            )
            yield row, stub | _stamps(row)

    if expression := call.text("filter").strip():
        required = required_values(expression).items()
        rows = rows.filter(**{_COLUMNS[f]: storable(text) for f, text in required if f in _COLUMNS})
    columns: Any = rows if scope else rows.values_list(*_Listed._fields)
    return page_of(call, columns, write)


def _whole(
    row: Allocation, job_at: Callable[[job.JobKey, int], Document], victims: Sequence[str]
) -> Document:
    of_job = job_at(row.key, row.version)
    if not any(group["Name"] == row.group for group in of_job["TaskGroups"]):
        # The job was purged, yet the nomad command needs to find the group and its tasks.
        tasks = [{"Name": task.name} for task in row.value.resources.tasks]
        of_job = of_job | {"TaskGroups": [{"Name": row.group, "Tasks": tasks}]}
    return allocation_document(row.value, row.node_name, job=of_job, evicted=victims) | _stamps(row)


def _job_at(call: Call, key: job.JobKey, version: int) -> Document:
    try:
        found = job_version_get(call.cluster, key, version).value
    except NotFound:
        found = job.Job(key.id, (), namespace=key.namespace, version=version, stopped=True)
    document = jobs.shown(call, found)
    return document | {"TaskGroups": document.get("TaskGroups") or []}


def _stamps(row: Allocation | _Listed) -> Document:
    return {
        "CreateIndex": row.create_index,
        "ModifyIndex": row.modify_index,
        "AllocModifyIndex": row.modify_index,
        "ModifyTime": nanoseconds(row.modified_at),
    }


def _metrics(call: Call, placed: allocation.Allocation) -> Document:
    """Empty for one that no decision of ours placed, and once the record is pruned."""
    if placed.choice is None or not (record := record_get(call.cluster, placed.evaluation_id)):
        return {}
    group = next(group for group in record.groups if group.name == placed.group)
    return placement_metrics(record, group, placed.choice)
