"""Real Celery workers as threads of this process: one for each queue, and the periodic tick.

Threads share the process's snapshots. To use more cores, run more processes on Redis.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery.beat import ScheduleEntry, Scheduler, SchedulingError, Service
from celery.worker import state
from django.db import connections

from schedweb.control.services.mirror_follow import mirrors_unfollow
from schedweb.site.celery import SCHEDULING_QUEUE, SLOW_QUEUE, make_app
from schedweb.site.stopping import StopSignal, join_all

log = logging.getLogger(__name__)


class _Beat(Scheduler):  # type: ignore[misc]
    def apply_entry(self, entry: ScheduleEntry, producer: object = None) -> None:
        """Celery's own writes two stack traces for every tick that the broker misses."""
        try:
            self.apply_async(entry, producer=producer, advance=False)
        except SchedulingError as error:
            log.warning("Scheduling is delayed: %s", error)


@contextmanager
def running_workers(stop: StopSignal | None = None) -> Iterator[list[threading.Thread]]:
    """On leaving, the tasks under way get a little time to finish."""
    state.should_stop = None
    beat = Service(make_app(), max_interval=0.5, scheduler_cls=_Beat)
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
        since = stop.caught_at if stop else None
        join_all(threads, since)
        join_all(mirrors_unfollow(), since)  # last, since a task under way may start another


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
