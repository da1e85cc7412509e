"""Once a second: ring for whatever has come due, and for work whose worker has gone."""

from collections.abc import Container

from schedweb.control import clock, dispatch
from schedweb.control.models import Pulse
from schedweb.control.selectors.health import PULSE_SECONDS
from schedweb.control.store import sql
from schedweb.control.store.due import unattended_clusters


class _SinceLastTick:
    started = clock.now()
    served: set[int] = set()


def tick_if_crowded_out(served: int) -> None:
    """Call this after a turn. Behind many busy clusters, every tick expires before it is reached.

    The clusters served since the last tick ring for themselves, and get no second message.
    """
    _SinceLastTick.served.add(served)
    if clock.now() - _SinceLastTick.started > PULSE_SECONDS:
        tick(but_for=_SinceLastTick.served)


def tick(but_for: Container[int] = ()) -> None:
    now = clock.now()
    _SinceLastTick.started, _SinceLastTick.served = now, set()
    for cluster_id in unattended_clusters(now):
        if cluster_id not in but_for:
            dispatch.wake_worker(cluster_id)
    fresh = "SELECT 1 FROM control_pulse WHERE id = %s AND at > %s"
    if not sql.fetch(fresh, Pulse.WORKERS, now - PULSE_SECONDS):
        sql.upsert(Pulse, [(Pulse.WORKERS, now)], key=("id",), always=("at",))
