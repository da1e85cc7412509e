"""The web server: aiohttp holds the connections, and Django answers in the threads of `lanes`."""

import asyncio
import logging
import os
import resource
import socket
import threading
import time
from contextlib import suppress
from functools import partial
from typing import cast
from wsgiref.types import WSGIApplication

import uvloop
from aiohttp import web

from schedweb.control import clock
from schedweb.control.selectors.clusters import stopping
from schedweb.control.services.heartbeats import listener
from schedweb.site import gateway
from schedweb.site.lanes import Lanes

MOST_OPEN_FILES = 65_536
SPARE_FILES = 200  # that connections must leave for the database, templates and other processes

_BACKLOG = 4096
_TICK_SECONDS = 0.2
_LONGEST_LINE = 65_536  # of the request or of a header
_FULL = b"The server has as many connections as it may open files.\n"

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    bound = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    with suppress(AttributeError, OSError):  # Linux drops a client that never takes its answer
        stall = int(1000 * gateway.STALL_SECONDS)
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, stall)
    return bound


def _raise_open_file_limit() -> int:
    """Each connection is an open file, and a process usually starts with room for 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_OPEN_FILES)
    if 0 <= soft < allowed:
        with suppress(ValueError, OSError):  # macOS allows less than it says
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
            return allowed
    return soft if soft > 0 else MOST_OPEN_FILES


class _TurnedAway(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        head = b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 5\r\n"
        cast(asyncio.Transport, transport).write(
            b"%sContent-Length: %d\r\n\r\n%s" % (head, len(_FULL), _FULL)
        )
        transport.close()


class WebServer(threading.Thread):
    """Serves until `finish`, and tells the heartbeats' listener how far it has kept up."""

    def __init__(self, bound: socket.socket, application: WSGIApplication) -> None:
        super().__init__(name="web", daemon=True)
        self._socket, self._lanes = bound, Lanes()
        self._application = application
        self.file_limit = _raise_open_file_limit()
        self._under_way, self._warn_after = 0, 0.0

    def finish(self) -> None:
        """Take no more connections, and end once the requests under way have their answers."""
        stopping.set()

    def run(self) -> None:
        uvloop.run(self._serve())

    async def _serve(self) -> None:
        server = web.Server(
            self._respond,
            access_log=None,
            auto_decompress=False,
            keepalive_timeout=gateway.STALL_SECONDS,
            max_line_size=_LONGEST_LINE,
            max_field_size=_LONGEST_LINE,
        )
        runner = web.ServerRunner(server)
        await runner.setup()
        accepting = await asyncio.get_running_loop().create_server(
            partial(self._protocol, server), sock=self._socket, backlog=_BACKLOG
        )
        while not stopping.is_set():
            began = clock.now()
            await asyncio.sleep(_TICK_SECONDS)  # in which the loop reads all that came before
            listener.note_heard(min(began, self._lanes.heartbeats.oldest_arrival or began))
        accepting.close()
        while self._under_way:  # `cleanup` would read no more of their bodies
            await asyncio.sleep(0.02)
        await runner.cleanup()

    async def _respond(self, request: web.BaseRequest) -> web.StreamResponse:
        self._under_way += 1
        try:
            response = await gateway.respond(self._application, self._lanes, request)
        finally:
            self._under_way -= 1
        if stopping.is_set():
            response.force_close()
        return response

    def _protocol(self, server: web.Server) -> asyncio.Protocol:
        if self._has_files_to_spare():
            return server()
        listener.note_gap()  # it may have been a machine's
        if time.monotonic() > self._warn_after:
            self._warn_after = time.monotonic() + 60
            log.warning(
                "Connections are being turned away: this process may open only %d files."
                " Raise its limit (ulimit -n), or run more servers.",
                self.file_limit,
            )
        return _TurnedAway()

    def _has_files_to_spare(self) -> bool:
        """A new descriptor gets the lowest free number, so all below it are in use."""
        try:
            os.close(lowest_free := os.dup(self._socket.fileno()))
        except OSError:
            return False
        return lowest_free < max(self.file_limit - SPARE_FILES, self.file_limit // 2)
