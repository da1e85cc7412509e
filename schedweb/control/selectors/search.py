"""One search over everything in a cluster that has a name or an id."""

import re
from dataclasses import dataclass, fields

import numpy as np

from schedweb.control.models import Allocation, Cluster, Evaluation, Reservation
from schedweb.control.selectors.job_health import JobHealth, job_healths
from schedweb.control.selectors.rows import R, containing
from schedweb.control.selectors.usage import nodes_matching
from schedweb.control.selectors.volumes import VolumeStatus, volume_statuses
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.node import Node
from schedweb.engine import Snapshot
from schedweb.explain.words import job_name

LIMIT = 10  # of each kind
_ID_START = re.compile(r"[0-9a-f-]{4,36}")


@dataclass(frozen=True, slots=True)
class SearchResults:
    jobs: list[JobHealth]
    nodes: list[Node]
    volumes: list[VolumeStatus]
    reservations: list[Reservation]
    allocations: list[Allocation]
    evaluations: list[Evaluation]

    def __len__(self) -> int:
        return sum(len(getattr(self, kind.name)) for kind in fields(self))


def cluster_search(cluster: Cluster, text: str) -> SearchResults:
    """Names match anywhere, and ids at their start."""
    snapshot, lower = snapshot_of(cluster), text.lower()
    keys = [key for key in snapshot.jobs if lower in job_name(key).lower()]
    keys.sort(key=lambda key: (len(key.id), key))  # so that an exact match is never cut off
    rows = np.flatnonzero(nodes_matching(snapshot.nodes, text)).tolist()
    nodes = sorted((snapshot.nodes[row] for row in rows), key=lambda node: len(node.name))
    statuses = volume_statuses(snapshot)
    volumes = [
        status
        for status in statuses
        if lower in status.name.lower() or status.volume.id.startswith(lower)
    ]
    volumes.sort(key=lambda status: len(status.name))
    reservations = Reservation.objects.none()
    if not cluster.scope:
        reservations = Reservation.objects.filter(cluster=cluster, name__icontains=text)
    allocations, evaluations = _allocations_named(cluster, snapshot, lower), []
    if _ID_START.fullmatch(lower):
        allocations = [*_starting(Allocation, "allocation_id", cluster, lower), *allocations]
        evaluations = _starting(Evaluation, "evaluation_id", cluster, lower)
    return SearchResults(
        jobs=job_healths(cluster, keys[:LIMIT]),
        nodes=[] if cluster.scope else nodes[:LIMIT],
        volumes=volumes[:LIMIT],
        reservations=list(reservations.order_by("name")[:LIMIT]),
        allocations=allocations[:LIMIT],
        evaluations=evaluations,
    )


def _allocations_named(cluster: Cluster, snapshot: Snapshot, text: str) -> list[Allocation]:
    """By way of their jobs, which have an index."""
    head = text.partition("[")[0]
    named = {
        job.id
        for job in snapshot.jobs.values()
        if any(head in f"{job.id}.{group.name}".lower() for group in job.groups)
    }
    own = Allocation.objects.filter(cluster=cluster, job_id__in=sorted(named, key=len)[:LIMIT])
    return list(own.filter(containing("name", text)).order_by("is_history", "-pk")[:LIMIT])


def _starting(model: type[R], field: str, cluster: Cluster, start: str) -> list[R]:
    """A range can status the index, and "g" follows every hexadecimal digit."""
    tests = {f"{field}__range": (start, f"{start}g"), f"{field}__startswith": start}
    return list(model.objects.filter(cluster=cluster, **tests)[:LIMIT])
