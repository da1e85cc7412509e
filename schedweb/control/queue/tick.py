"""Once a second: ring for whatever has come due, and for work whose worker has gone."""

from schedweb.control import clock, doorbell
from schedweb.control.models import Pulse
from schedweb.control.queue.due import unattended_clusters
from schedweb.control.selectors.health import PULSE_SECONDS
from schedweb.control.store import sql


def tick() -> None:
    now = clock.now()
    for cluster_id in unattended_clusters(now):
        doorbell.ring(cluster_id)
    if not sql.fetch("SELECT 1 FROM control_pulse WHERE at > %s", now - PULSE_SECONDS):
        sql.upsert(Pulse, [(1, now)], key=("id",), always=("at",))
