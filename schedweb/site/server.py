"""The web server."""

import socket
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, MultiSocketServer, create_server
from waitress.task import ThreadedTaskDispatcher

MAX_THREADS = 32  # each blocking query holds one


class _Threads(ThreadedTaskDispatcher):
    """Starts a thread only when all are busy. Each has its own database connection to keep warm."""

    def add_task(self, task: HTTPChannel) -> None:  # type: ignore[override]
        threads = len(self.threads)
        if threads <= self.active_count + len(self.queue) and threads < MAX_THREADS:
            self.set_thread_count(threads + 1)
        super().add_task(task)  # type: ignore[arg-type]


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=1024)


def web_server(listener: socket.socket) -> BaseWSGIServer | MultiSocketServer:
    proxy: dict[str, Any] = {
        "trusted_proxy": settings.TRUSTED_PROXY,
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
    return create_server(
        get_wsgi_application(),
        sockets=[listener],
        _dispatcher=_Threads(),
        connection_limit=1000,
        asyncore_use_poll=True,
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        ident="schedweb",
        **(proxy if settings.TRUSTED_PROXY else {}),
    )
