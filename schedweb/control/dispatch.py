"""Telling the workers that there is work.

The work itself is in the database, and the tick looks for it every second, so a lost message costs
only time. A thread sends the messages, so that a broker that is down delays no request.
"""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor

from celery import current_app

WORK_TASK = "schedweb.work"
TICK_TASK = "schedweb.tick"
MIRROR_TASK = "schedweb.refresh_mirrors"
CHECKPOINT_TASK = "schedweb.checkpoint"
PRUNE_TASK = "schedweb.prune"
SAMPLE_TASK = "schedweb.sample"
SWEEP_TASK = "schedweb.sweep"
ALERT_TASK = "schedweb.watch_alerts"
DELIVERY_TASK = "schedweb.deliver_alerts"

Message = tuple[str, tuple[int | str, ...]]

log = logging.getLogger(__name__)
_sender = ThreadPoolExecutor(1, thread_name_prefix="dispatch")
_unsent: set[Message] = set()
_lock = threading.Lock()


def wake_worker(cluster_id: int) -> None:
    send(WORK_TASK, cluster_id)


def send(task: str, *arguments: int | str) -> None:
    """Ask for a task, unless the very same request is still waiting to be sent."""
    message = (task, arguments)
    with _lock:
        if message in _unsent:
            return
        _unsent.add(message)
    try:
        _sender.submit(_send, message)
    except RuntimeError:
        log.debug("%s was not sent: the process is stopping.", task)


def _send(message: Message) -> None:
    with _lock:
        _unsent.remove(message)
    try:
        current_app.send_task(*message, retry=False)
    except Exception as error:
        log.warning("Scheduling is delayed: the broker cannot be reached (%s).", error)
