"""The web server's threads, in lanes, so that no kind of request can use up another's."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar
from wsgiref.types import WSGIEnvironment

from aiohttp import web

from schedweb.api.nomad.calls import MAX_WAITING
from schedweb.control import clock
from schedweb.control.pooling import give_back_session
from schedweb.control.questions import MOST_WAITING
from schedweb.control.readers import hold_back, reading
from schedweb.control.services.heartbeats import listener
from schedweb.site.guard import FROM_MACHINE

T = TypeVar("T")

GENERAL_THREADS = MAX_WAITING + MOST_WAITING + 8  # eight that no wait can hold
HEARTBEAT_THREADS = 4


class Lane:
    """A queue with threads of its own. Call it from the event loop only.

    A thread starts only when all are busy, since each keeps a database connection. They are
    daemons, unlike those of `ThreadPoolExecutor`, so that a long request cannot hold up the exit.
    """

    def __init__(self, name: str, threads: int, *, keeps_connections: bool = False) -> None:
        self._keeps_connections = keeps_connections
        self._name, self._most, self._threads = name, threads, 0
        self._queue: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]]] = SimpleQueue()
        self._arrivals: dict[asyncio.Future[Any], float] = {}

    @property
    def oldest_arrival(self) -> float | None:
        """Of the work that is queued or running."""
        return next(iter(self._arrivals.values()), None)

    @property
    def is_full(self) -> bool:
        return len(self._arrivals) >= self._most

    async def run(self, work: Callable[[], T]) -> T:
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._arrivals[done] = clock.now()
        try:
            if self._threads < min(len(self._arrivals), self._most):
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
                self._threads += 1
            self._queue.put((work, done))
            return await done
        finally:
            del self._arrivals[done]

    def _work(self) -> None:
        while True:
            _settle(*self._queue.get())
            if not self._keeps_connections:
                give_back_session()


def _settle(work: Callable[[], T], done: asyncio.Future[T]) -> None:
    try:
        finish = partial(done.set_result, work())
    except BaseException as error:
        finish = partial(done.set_exception, error)
    with suppress(RuntimeError):  # the server has stopped
        done.get_loop().call_soon_threadsafe(lambda: done.cancelled() or finish())


class Lanes:
    """Which lane a request takes."""

    def __init__(self) -> None:
        self._liveness = Lane("liveness", 1)  # needs no database, so none can hold it up
        self._readiness = Lane("readiness", 1)
        self.heartbeats = Lane("heartbeats", HEARTBEAT_THREADS, keeps_connections=True)
        self._reports = Lane("reports", 4)  # these wait for their cluster's lock
        self._general = Lane("requests", GENERAL_THREADS)

    async def run(
        self, environ: WSGIEnvironment, answer: Callable[[], web.StreamResponse]
    ) -> web.StreamResponse:
        path, query = environ["PATH_INFO"], environ["QUERY_STRING"]
        if path == "/healthz":
            return await (self._readiness if "ready" in query else self._liveness).run(answer)
        if environ["REQUEST_METHOD"] in ("GET", "HEAD"):
            return await self._general.run(reading()(answer))
        if not (report := FROM_MACHINE.fullmatch(path)):
            return await self._general.run(answer)
        if report[1] == "status":
            return await self._reports.run(answer)
        hold_back(self.heartbeats.is_full)
        try:
            response = await self.heartbeats.run(answer)
        finally:
            hold_back(self.heartbeats.is_full)
        if response.status >= 500:
            listener.note_gap()
        return response
