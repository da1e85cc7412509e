"""Rows into a `Change`, from which a snapshot is built or brought up to date."""

from typing import TypeVar

import msgspec

from schedweb.control.models import Cluster
from schedweb.control.store import sql
from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import Job, JobKey
from schedweb.domain.node import Node
from schedweb.domain.queue import Waiting
from schedweb.domain.reservation import Reservation
from schedweb.engine.state.change import Change

E = TypeVar("E", bound=msgspec.Struct)

_TABLES: dict[type, str] = {
    Node: "control_node",
    Job: "control_jobversion",
    Allocation: "control_allocation",
    Deployment: "control_deployment",
    Reservation: "control_reservation",
    Waiting: "control_waiting",
}
_NEWEST_OF_EACH_JOB = "SELECT MAX(id) FROM {} WHERE cluster_id = {:d} GROUP BY job_id, namespace{}"
_IS_RUN = """(namespace, job_id, version) IN (
    SELECT namespace, job_id, version FROM control_allocation
    WHERE cluster_id = {:d} AND NOT is_history
)"""


def load_all(cluster: Cluster) -> Change:
    """Whatever can still bear on a decision."""
    versions = _NEWEST_OF_EACH_JOB.format(_TABLES[Job], cluster.pk, ", stable")
    deployments = _NEWEST_OF_EACH_JOB.format(_TABLES[Deployment], cluster.pk, "")
    change = Change(policy=cluster.policy)
    change.put(
        *_values(cluster, Node),
        *_values(cluster, Job, f"(id IN ({versions}) OR {_IS_RUN.format(cluster.pk)})"),
        *_values(cluster, Allocation, "NOT is_history"),
        *_values(cluster, Deployment, f"id IN ({deployments})"),
        *_values(cluster, Reservation, "phase IN ('pending', 'available')"),
        *_values(cluster, Waiting),
    )
    return change


def load_with_history(cluster: Cluster) -> Change:
    """Everything that is still kept, with older versions and ended allocations."""
    change = Change(policy=cluster.policy)
    for entity in _TABLES:
        change.put(*_values(cluster, entity))
    return change


def load_since(cluster: Cluster, index: int) -> Change:
    """Whatever was written after `index`, which must not lie behind the cluster's horizon."""
    change = Change(policy=cluster.policy if cluster.policy_index > index else None)
    for kind, namespace, name in sql.fetch(
        "SELECT kind, namespace, name FROM control_tombstone"
        " WHERE cluster_id = %s AND modify_index > %s",
        cluster.pk,
        index,
    ):
        if kind == "node":
            change.removed_nodes.add(name)
        elif kind == "job":
            change.purged_jobs.add(JobKey(namespace, name))
        else:
            change.waiting[JobKey(namespace, name)] = None
    for entity in _TABLES:
        change.put(*_values(cluster, entity, "modify_index > %s", index))
    return change


def _values(cluster: Cluster, entity: type[E], condition: str = "TRUE", *values: int) -> list[E]:
    """In the order of their making, which is the order in which a writer's snapshot met them."""
    statement = f"SELECT id, data FROM {_TABLES[entity]} WHERE cluster_id = %s AND {condition}"
    # Nearly the order on disk. Left to itself, SQLite goes node by node, and jumps all over it.
    statement += " ORDER BY modify_index"
    decode = msgspec.json.Decoder(entity).decode
    by_id = {id: decode(data) for id, data in sql.stream(statement, cluster.pk, *values)}
    return [by_id[id] for id in sorted(by_id)]
