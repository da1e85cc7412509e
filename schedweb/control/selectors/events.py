"""The timeline of a cluster, or of one thing in it."""

from django.db.models import F, QuerySet

from schedweb.control.models import Cluster, Event
from schedweb.domain.job import JobKey


def events_of(
    cluster: Cluster, *, key: JobKey | None = None, node_id: str = "", allocation_id: str = ""
) -> QuerySet[Event]:
    """Newest first. `key` names a job or a reservation."""
    events = Event.objects.filter(cluster=cluster).order_by("-last_at", "-pk")
    if cluster.past:  # only those that have not been repeated since
        events = events.filter(last_at__lte=cluster.past.at)
    if key or node_id or allocation_id:  # or SQLite walks the whole timeline to spare a sort
        events = events.order_by((F("last_at") + 0).desc(), "-pk")
    if key and key.is_reservation:
        events = events.filter(reservation=key.id)
    elif key:
        events = events.filter(namespace=key.namespace, job_id=key.id)
    if node_id:
        events = events.filter(node_id=node_id)
    if allocation_id:
        events = events.filter(allocation_id=allocation_id)
    return events
