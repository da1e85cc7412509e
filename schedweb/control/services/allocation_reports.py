"""Asking Nomad about one allocation, when someone looks at it.

Scores and task events take one request for each allocation, so a refresh does not read them.
"""

import threading
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from schedweb.control import access, clock
from schedweb.control.access import Visitor
from schedweb.control.models import Allocation, Cluster, Mirror
from schedweb.control.services.mirrors import stored_connection
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.formats.nomad.client import Forbidden, Missing, NomadClient
from schedweb.formats.nomad.live.allocation_report import AllocationReport, read_report
from schedweb.formats.problems import Unreadable

WAIT_SECONDS = 2.0
CACHED_SECONDS = 10

State = Literal["read", "collected", "forbidden", "unreachable", "unreadable"]


class NomadRecord(Struct, frozen=True):
    """What Nomad has of an allocation now. Unless `state` is "read", it says why there is none."""

    state: State
    report: AllocationReport | None = None


_unreachable_until: dict[int, float] = {}  # by mirror, so that pages do not each wait in vain


def nomad_record(cluster: Cluster, user: Visitor, row: Allocation) -> NomadRecord | None:
    """None unless the cluster mirrors a Nomad."""
    mirror = Mirror.objects.filter(cluster=cluster).first() if cluster.is_mirror else None
    if mirror is None:
        return None
    period = int(clock.now() // CACHED_SECONDS)
    record = _ask(mirror, row.namespace, row.allocation_id, (row.modify_index, period))
    if (report := record.report) is None:
        return record
    nodes, events = snapshot_of(cluster).nodes, report.task_events
    scores = [
        replace(one, node=node.name) if (node := nodes.get(one.node_id)) else one
        for one in report.scores
    ]
    if not access.can_see_sources(user, cluster, row.namespace):
        events = [replace(event, message=None) for event in events]
    return replace(record, report=replace(report, scores=scores, task_events=events))


@lru_cache(maxsize=128)
def _ask(mirror: Mirror, namespace: str, id: str, freshness: object) -> NomadRecord:
    if clock.now() < _unreachable_until.get(mirror.pk, 0):
        return NomadRecord("unreachable")
    try:
        with NomadClient(stored_connection(mirror)) as client:
            timer = threading.Timer(WAIT_SECONDS, client.abort)
            timer.start()
            try:
                return NomadRecord("read", read_report(client, namespace, id))
            finally:
                timer.cancel()
    except Missing:
        return NomadRecord("collected")
    except Forbidden:
        return NomadRecord("forbidden")
    except Unreadable:
        return NomadRecord("unreadable")
    except Refused:
        _unreachable_until[mirror.pk] = clock.now() + CACHED_SECONDS
        return NomadRecord("unreachable")
