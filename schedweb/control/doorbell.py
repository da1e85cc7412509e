"""Telling the workers that a cluster has work.

The work itself is in the database and the tick rings again every second, so a ring that is lost
costs only time. A thread sends them, so that a broker that is down delays no request.
"""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor

from celery import current_app

WORK_TASK = "schedweb.work"

log = logging.getLogger(__name__)
_sender = ThreadPoolExecutor(1, thread_name_prefix="doorbell")
_unsent: set[int] = set()
_lock = threading.Lock()


def ring(cluster_id: int) -> None:
    with _lock:
        if cluster_id in _unsent:
            return
        _unsent.add(cluster_id)
    try:
        _sender.submit(_send, cluster_id)
    except RuntimeError:
        log.debug("Not ringing: the process is stopping.")


def _send(cluster_id: int) -> None:
    with _lock:
        _unsent.remove(cluster_id)
    try:
        current_app.send_task(WORK_TASK, (cluster_id,), retry=False, expires=60)
    except Exception as error:
        log.warning("Scheduling is delayed: the broker cannot be reached (%s).", error)
