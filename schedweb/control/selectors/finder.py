"""One search over everything in a cluster that has a name or an id."""

import re
from dataclasses import dataclass

import numpy as np
from django.db.models import Q

from schedweb.control.models import Allocation, Cluster, Evaluation, Reservation
from schedweb.control.selectors.conditions import Standing, standings
from schedweb.control.selectors.room import nodes_matching
from schedweb.control.snapshots import snapshot_of
from schedweb.domain.node import Node
from schedweb.explain.words import job_name

LIMIT = 10  # of each kind
_ID_START = re.compile(r"[0-9a-f-]{4,36}")


@dataclass(frozen=True, slots=True)
class Findings:
    jobs: list[Standing]
    nodes: list[Node]
    reservations: list[Reservation]
    allocations: list[Allocation]
    evaluations: list[Evaluation]

    def __len__(self) -> int:
        kinds = (self.jobs, self.nodes, self.reservations, self.allocations, self.evaluations)
        return sum(map(len, kinds))


def find_anything(cluster: Cluster, text: str) -> Findings:
    """Names match anywhere, and ids at their start."""
    snapshot, lower = snapshot_of(cluster), text.lower()
    keys = [key for key in snapshot.jobs if lower in job_name(key).lower()]
    keys.sort(key=lambda key: (len(key.id), key))  # so that an exact match is never cut off
    rows = np.flatnonzero(nodes_matching(snapshot.nodes, text)).tolist()
    nodes = sorted((snapshot.nodes[row] for row in rows), key=lambda node: len(node.name))
    reservations = Reservation.objects.filter(cluster=cluster, name__icontains=text)
    allocations, evaluations = Q(name__icontains=text), Evaluation.objects.none()
    if _ID_START.fullmatch(lower):
        allocations |= Q(allocation_id__startswith=lower)
        evaluations = Evaluation.objects.filter(cluster=cluster, evaluation_id__startswith=lower)
    return Findings(
        jobs=standings(cluster, keys[:LIMIT]),
        nodes=nodes[:LIMIT],
        reservations=list(reservations.order_by("name")[:LIMIT]),
        allocations=list(
            Allocation.objects.filter(allocations, cluster=cluster).order_by("-pk")[:LIMIT]
        ),
        evaluations=list(evaluations[:LIMIT]),
    )
