"""The topics of the event stream: which rows each reports, and the event for one row."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from django.db.models import QuerySet

from schedweb.api.nomad import allocations, deployments, evaluations, jobs, volumes
from schedweb.api.nomad.calls import Call, indexes
from schedweb.control import models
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
    rows: QuerySet[Any]
    event: Callable[[Call, Any], Event]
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


def _volume(kind: str, call: Call, row: models.Volume) -> Event:
    payload = {"Volume": volumes.document_of(call, row)}
    return Event(kind, row.volume_id, payload, row.namespace, [row.source, row.plugin])


def _removed_volume(kind: str, call: Call, row: models.Tombstone) -> Event:
    volume = {"ID": row.name, "Namespace": row.namespace}
    return Event(kind, row.name, {"Volume": volume}, row.namespace)


_removed, _volumes = models.Tombstone.objects.filter, models.Volume.objects.filter

# Removals come first, since one write may remove a name and use it again.
SOURCES = (
    Source("Node", _removed(kind="node"), _removed_node, is_namespaced=False),
    Source("Job", _removed(kind="job"), _purged_job),
    # A tombstone does not say which type its volume had.
    Source("CSIVolume", _removed(kind="volume"), partial(_removed_volume, "CSIVolumeDeregistered")),
    Source("HostVolume", _removed(kind="volume"), partial(_removed_volume, "HostVolumeDeleted")),
    Source("Node", models.Node.objects.all(), _node, is_namespaced=False),
    Source("CSIVolume", _volumes(type="csi"), partial(_volume, "CSIVolumeRegistered")),
    Source("HostVolume", _volumes(type="host"), partial(_volume, "HostVolumeRegistered")),
    Source("Job", models.Job.objects.all(), _job),
    Source("Deployment", models.Deployment.objects.all(), _deployment),
    Source("Allocation", models.Allocation.objects.all(), _allocation),
    Source("Evaluation", models.Evaluation.objects.exclude(job_type="reservation"), _evaluation),
)
# Nomad has these too. A client may ask for them, and gets no event.
SILENT_TOPICS = (
    *("ACLToken", "ACLPolicy", "ACLRole", "ACLAuthMethod", "ACLBindingRule"),
    *("NodePool", "Service", "Operator", "Variable", "CSIPlugin"),
)
