"""Real Celery workers as threads of this process, and stopping them at a signal.

There is one for each queue, and the periodic tick. Threads share the process's snapshots. To use
more cores, run more processes on Redis.
"""

import logging
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from celery.beat import ScheduleEntry, Scheduler, SchedulingError, Service
from celery.worker import state
from django.conf import settings
from django.db import connections

from schedweb.control.services.alerts.delivery import senders
from schedweb.control.services.mirror_follow import mirrors_unfollow
from schedweb.site.celery import QUESTION_QUEUE, SCHEDULING_QUEUE, SLOW_QUEUE, make_app

GRACE_SECONDS = 8.0  # within the ten that a container gets; work that is cut short is redone

log = logging.getLogger(__name__)


class StopSignal:
    """Catches SIGTERM and SIGINT from when it is made. A second one ends the process at once."""

    _SIGNALS = (signal.SIGTERM, signal.SIGINT)

    def __init__(self) -> None:
        self.caught_at: float | None = None
        for number in self._SIGNALS:
            signal.signal(number, self._catch)

    def wait(self, threads: Sequence[threading.Thread]) -> bool:
        """Return False if a thread dies first, so that a supervisor can restart the process."""
        while self.caught_at is None and all(thread.is_alive() for thread in threads):
            time.sleep(0.2)
        return self.caught_at is not None

    def _catch(self, *_: object) -> None:
        self.caught_at = time.monotonic()
        for number in self._SIGNALS:
            signal.signal(number, signal.SIG_DFL)


def join_all(threads: Sequence[threading.Thread], since: float | None) -> None:
    """Wait for threads that were told to stop, within the period of grace that began `since`."""
    deadline = (since or time.monotonic()) + GRACE_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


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
    queues = [SCHEDULING_QUEUE, SLOW_QUEUE]
    if settings.REDIS_URL:  # each of these only waits for a question process
        queues += [QUESTION_QUEUE] * settings.QUESTION_PROCESSES
    threads = [
        *map(_worker, queues),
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
        join_all([*mirrors_unfollow(), *senders()], since)  # last: a task may start another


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
