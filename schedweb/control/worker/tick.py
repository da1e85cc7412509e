"""Once a second: wake a worker for whatever has come due, or has lost its worker."""

from collections.abc import Container

from schedweb.control import clock, dispatch
from schedweb.control.models import ProcessHeartbeat
from schedweb.control.selectors.health import WORKER_HEARTBEAT_SECONDS
from schedweb.control.store.queries import unattended_clusters


class _SinceLastTick:
    started = clock.now()
    served: set[int] = set()


def tick_if_crowded_out(served: int) -> None:
    """Call this after a turn. Behind many busy clusters, every tick expires before it is reached.

    The clusters served since the last tick send their own messages, and get no second one.
    """
    _SinceLastTick.served.add(served)
    if clock.now() - _SinceLastTick.started > WORKER_HEARTBEAT_SECONDS:
        tick(skip=_SinceLastTick.served)


def tick(skip: Container[int] = ()) -> None:
    now = clock.now()
    _SinceLastTick.started, _SinceLastTick.served = now, set()
    for cluster_id in unattended_clusters(now):
        if cluster_id not in skip:
            dispatch.wake_worker(cluster_id)
    if not ProcessHeartbeat.seen_since(ProcessHeartbeat.WORKERS, now - WORKER_HEARTBEAT_SECONDS):
        ProcessHeartbeat.record(ProcessHeartbeat.WORKERS, now)
