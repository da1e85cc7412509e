"""The web server."""

import socket
import threading
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher

from schedweb.control.selectors.clusters import stopping

MAX_THREADS = 32  # each blocking query holds one


class _Threads(ThreadedTaskDispatcher):
    """Starts a thread only when all are busy. Each thread holds a database connection."""

    def add_task(self, task: HTTPChannel) -> None:  # type: ignore[override]
        threads = len(self.threads)
        if threads <= self.active_count + len(self.queue) and threads < MAX_THREADS:
            self.set_thread_count(threads + 1)
        super().add_task(task)  # type: ignore[arg-type]


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=1024)


class WebServer(threading.Thread):
    """Waitress, with an event loop of our own so that it can stop without dropping a request."""

    def __init__(self, listener: socket.socket) -> None:
        super().__init__(name="web", daemon=True)
        proxy: dict[str, Any] = {
            "trusted_proxy": settings.TRUSTED_PROXY,
            "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
        }
        self._sockets: dict[int, Any] = {}
        self._server: Any = create_server(
            get_wsgi_application(),
            map=self._sockets,
            sockets=[listener],
            _dispatcher=_Threads(),
            connection_limit=1000,
            max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
            ident="schedweb",
            **(proxy if settings.TRUSTED_PROXY else {}),
        )

    def finish(self) -> None:
        """Take no more connections, and end once the requests under way have their answers."""
        stopping.set()
        self._server.pull_trigger()

    def run(self) -> None:
        while not stopping.is_set():
            wasyncore.poll2(1.0, self._sockets)
        wasyncore.dispatcher.close(self._server)  # its own `close` also closes the threads' trigger
        while channels := list(self._server.active_channels.values()):
            for channel in channels:
                if not channel.requests and channel.request is None:
                    channel.close_when_flushed = True
            wasyncore.poll2(0.05, self._sockets)
