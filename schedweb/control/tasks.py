"""Celery's tasks. Each takes ids, and may be lost or run twice without harm."""

import threading
from collections.abc import Callable
from functools import wraps

from celery import shared_task

from schedweb.control.doorbell import MIRROR_TASK, PRUNE_TASK, SWEEP_TASK, TICK_TASK, WORK_TASK
from schedweb.control.outages import is_outage, outage_tolerated
from schedweb.control.queue import tick, worker
from schedweb.control.services.mirror_refresh import mirrors_refresh_due
from schedweb.control.services.nodes import heartbeats_excuse
from schedweb.control.services.retention import prune_everything
from schedweb.control.services.sweep_work import sweeps_work

_after_outage = threading.Event()


def outlasting_outages(task: Callable[..., None]) -> Callable[..., None]:
    """Leave the work for a later tick. No heartbeat is stored meanwhile, so none is held missed."""

    @wraps(task)
    def run(*ids: int | str) -> None:
        with outage_tolerated():
            try:
                if _after_outage.is_set():
                    heartbeats_excuse()
                    _after_outage.clear()
                task(*ids)
            except Exception as error:
                if is_outage(error):
                    _after_outage.set()
                raise

    return run


def work(cluster_id: int) -> None:
    worker.work(cluster_id)
    tick.tick_if_crowded_out(served=cluster_id)


shared_task(name=WORK_TASK)(outlasting_outages(work))
shared_task(name=TICK_TASK)(outlasting_outages(tick.tick))
shared_task(name=PRUNE_TASK)(outlasting_outages(prune_everything))
shared_task(name=MIRROR_TASK)(outlasting_outages(mirrors_refresh_due))
shared_task(name=SWEEP_TASK)(outlasting_outages(sweeps_work))
