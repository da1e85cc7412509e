"""Allocations, nodes and reservations, by id or name."""

from django.db.models import QuerySet

from schedweb.control.models import Allocation, Cluster, Node, Reservation
from schedweb.control.selectors.rows import row_get
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey


def allocation_get(cluster: Cluster, allocation_id: str) -> Allocation:
    missing = f'There is no allocation "{allocation_id}".'
    return row_get(Allocation, cluster, missing, allocation_id=allocation_id)


def allocations_in(cluster: Cluster) -> QuerySet[Allocation]:
    """All of a cluster's, those that changed last first."""
    # The test is always true. It makes SQLite scan by that index, nearly in the order on disk.
    own = Allocation.objects.filter(cluster=cluster, modify_index__gte=0)
    return own.order_by("-modify_index", "-pk")


def allocations_of(cluster: Cluster, key: JobKey) -> QuerySet[Allocation]:
    """Ended ones too, and those of earlier jobs of this name. Newest first."""
    own = Allocation.objects.filter(cluster=cluster, namespace=key.namespace, job_id=key.id)
    return own.order_by("-pk")


def allocations_then(cluster: Cluster, key: JobKey) -> list[Allocation]:
    """For a past moment, unsaved rows of those that the job's snapshot holds. Newest first."""
    snapshot, rows = snapshot_of(cluster), []
    own = sorted(snapshot.allocations_of(key).values(), key=lambda each: each.created_at)
    for place, each in enumerate(own):
        node = snapshot.nodes.get(each.node_id)
        copied = ("name", "group", "node_id", "version", "desired", "status")
        row = Allocation(
            pk=place,
            allocation_id=each.id,
            namespace=key.namespace,
            job_id=key.id,
            node_name=node.name if node else each.node_id,
            **{name: getattr(each, name) for name in copied},
        )
        row.value = each
        rows.append(row)
    return rows[::-1]


def node_get(cluster: Cluster, node_id: str) -> Node:
    return row_get(Node, cluster, f'There is no node "{node_id}".', node_id=node_id)


def reservation_get(cluster: Cluster, name: str) -> Reservation:
    return row_get(Reservation, cluster, f'There is no reservation named "{name}".', name=name)
