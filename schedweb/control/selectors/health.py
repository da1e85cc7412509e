"""Whether work is getting done."""

from celery import current_app
from django.db import DatabaseError, InterfaceError
from django.db.models import Min
from django.db.models.functions import Coalesce
from kombu.exceptions import OperationalError

from schedweb.control import clock
from schedweb.control.models import Cluster, Evaluation, ProcessHeartbeat

DELAYED_AFTER_SECONDS = 3.0  # for due work that no worker has taken
WORKER_HEARTBEAT_SECONDS = 10.0


def scheduling_delay(cluster: Cluster) -> float | None:
    """For how many seconds due work has had no worker. None if all is well."""
    now = clock.now()
    if cluster.lease_until > now:
        return None
    pending = Evaluation.objects.filter(cluster=cluster, status="pending")
    since: float | None = pending.aggregate(since=Min(Coalesce("due_at", "modified_at")))["since"]
    return now - since if since is not None and now - since > DELAYED_AFTER_SECONDS else None


def readiness() -> dict[str, bool]:
    """Whether the database and the broker answer, and a worker has recently run the tick."""
    try:
        since = clock.now() - 3 * WORKER_HEARTBEAT_SECONDS
        worker = ProcessHeartbeat.seen_since(ProcessHeartbeat.WORKERS, since)
        database = True
    except (DatabaseError, InterfaceError):
        database = worker = False
    return {"database": database, "broker": _broker_answers(), "worker": worker}


def _broker_answers() -> bool:
    try:
        with current_app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0, timeout=2)
    except OperationalError:
        return False
    return True
