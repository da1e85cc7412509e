"""The topics of the event stream: which rows each reports, and the event for one row."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from django.db.models import Q

from schedweb.api.nomad import allocations, deployments, evaluations, jobs
from schedweb.api.nomad.calls import Call, indexes
from schedweb.control import models
from schedweb.control.models.clusters import ClusterRow
from schedweb.formats.nomad.node_documents import node_document
from schedweb.formats.nomad.wire import Document


class Event(NamedTuple):
    type: str
    key: str
    payload: Document
    namespace: str = ""
    filter_keys: Sequence[str] = ()  # further keys by which a client may ask for it


class Source(NamedTuple):
    """Rows that have a `modify_index`, and give events of one topic."""

    topic: str
    model: type[ClusterRow]
    event: Callable[[Call, Any], Event]
    where: Q = Q()
    is_namespaced: bool = True


def _node(call: Call, row: models.Node) -> Event:
    kind = "NodeDrain" if row.value.drain else "NodeRegistration"
    return Event(kind, row.node_id, {"Node": node_document(row.value) | indexes(row)})


def _removed_node(call: Call, row: models.Tombstone) -> Event:
    return Event("NodeDeregistration", row.name, {"Node": {"ID": row.name}})


def _job(call: Call, row: models.Job) -> Event:
    kind = "JobDeregistered" if row.stopped else "JobRegistered"
    return Event(kind, row.job_id, {"Job": jobs.document_of(call, row)}, row.namespace)


def _purged_job(call: Call, row: models.Tombstone) -> Event:
    job = {"ID": row.name, "Namespace": row.namespace, "Stop": True}
    return Event("JobDeregistered", row.name, {"Job": job, "Deleted": True}, row.namespace)


def _allocation(call: Call, row: models.Allocation) -> Event:
    kind = "PlanResult" if row.create_index == row.modify_index else "AllocationUpdated"
    payload = {"Allocation": allocations.without_job(row)}
    keys = (row.job_id, row.value.deployment_id)
    return Event(kind, row.allocation_id, payload, row.namespace, keys)


def _deployment(call: Call, row: models.Deployment) -> Event:
    payload = {"Deployment": deployments.document_of(call, row)}
    return Event("DeploymentStatusUpdate", row.deployment_id, payload, row.namespace, [row.job_id])


def _evaluation(call: Call, row: models.Evaluation) -> Event:
    payload, keys = {"Evaluation": evaluations.document_of(row)}, (row.job_id, row.deployment_id)
    return Event("EvaluationUpdated", row.evaluation_id, payload, row.namespace, keys)


# Removals come first, since one write may remove a name and use it again.
SOURCES = (
    Source("Node", models.Tombstone, _removed_node, Q(kind="node"), is_namespaced=False),
    Source("Job", models.Tombstone, _purged_job, Q(kind="job")),
    Source("Node", models.Node, _node, is_namespaced=False),
    Source("Job", models.Job, _job),
    Source("Deployment", models.Deployment, _deployment),
    Source("Allocation", models.Allocation, _allocation),
    Source("Evaluation", models.Evaluation, _evaluation, ~Q(job_type="reservation")),
)
# Nomad has these too. A client may ask for them, and gets no event.
SILENT_TOPICS = (
    *("ACLToken", "ACLPolicy", "ACLRole", "ACLAuthMethod", "ACLBindingRule"),
    *("NodePool", "Service", "Operator", "Variable", "CSIPlugin", "CSIVolume", "HostVolume"),
)
