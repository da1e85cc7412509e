"""Whether work is getting done."""

from celery import current_app
from django.db import DatabaseError, InterfaceError
from kombu.exceptions import OperationalError

from schedweb.control import clock
from schedweb.control.models import Cluster, Pulse
from schedweb.control.store import sql

PATIENCE = 3.0  # seconds that due work may lie untouched before it counts as delayed
PULSE_SECONDS = 10.0


def scheduling_delay(cluster: Cluster) -> float | None:
    """For how many seconds due work has had no worker. None if all is well."""
    now = clock.now()
    if cluster.lease_until > now:
        return None
    ((since,),) = sql.fetch(
        "SELECT MIN(COALESCE(due_at, modified_at)) FROM control_evaluation"
        " WHERE status = 'pending' AND cluster_id = %s",
        cluster.pk,
    )
    return now - since if since is not None and now - since > PATIENCE else None


def readiness() -> dict[str, bool]:
    """Whether the database and the broker answer, and a worker has lately had the tick."""
    try:
        worker = Pulse.objects.filter(
            pk=Pulse.WORKERS, at__gt=clock.now() - 3 * PULSE_SECONDS
        ).exists()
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
