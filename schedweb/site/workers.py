"""Real Celery workers as threads of this process: one for each queue, and the periodic tick.

Threads share the process's snapshots. To use more cores, run more processes on Redis.
"""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from celery.beat import Service
from celery.worker import state
from django.db import connections

from schedweb.site.celery import SCHEDULING_QUEUE, SLOW_QUEUE, make_app

GRACE_SECONDS = 8.0  # within the ten that a container gets; work that is cut short is redone


@contextmanager
def running_workers() -> Iterator[list[threading.Thread]]:
    """On leaving, the tasks under way get a little time to finish."""
    state.should_stop = None
    beat = Service(make_app(), max_interval=0.5, scheduler_cls="celery.beat:Scheduler")
    threads = [
        *(_worker(queue) for queue in (SCHEDULING_QUEUE, SLOW_QUEUE)),
        threading.Thread(target=beat.start, name="beat", daemon=True),
    ]
    for thread in threads:
        thread.start()
    try:
        yield threads
    finally:
        state.should_stop = 0  # an exit code
        beat.stop()
        deadline = time.monotonic() + GRACE_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))


def wait_for_stop(threads: Sequence[threading.Thread]) -> bool:
    """Return True on SIGTERM or SIGINT, and False if a thread dies, so a supervisor can restart."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while all(thread.is_alive() for thread in threads):
            time.sleep(1)
    except KeyboardInterrupt:
        return True
    return False


def _worker(queue: str) -> threading.Thread:
    # An app each, since the choice of queues is the app's. No event loop: there is one per process.
    controller = make_app().WorkController(
        queues=[queue],
        pool_cls="solo",
        concurrency=1,
        use_eventloop=False,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )

    def run() -> None:
        try:
            controller.start()
        finally:
            connections.close_all()

    return threading.Thread(target=run, name=queue, daemon=True)
