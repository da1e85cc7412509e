"""The web server."""

import socket
import sys
from typing import Any

from django.conf import settings
from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from schedweb.site.wsgi import application

THREADS = 32  # each blocking query holds one
_SWITCH_SECONDS = 0.0005


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=1024)


def web_server(listener: socket.socket) -> BaseWSGIServer | MultiSocketServer:
    # A request gives up the interpreter at every query, and by default waits 5 ms to get it back.
    sys.setswitchinterval(_SWITCH_SECONDS)
    proxy: dict[str, Any] = {
        "trusted_proxy": settings.TRUSTED_PROXY,
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
    return create_server(
        application,
        sockets=[listener],
        threads=THREADS,
        connection_limit=1000,
        asyncore_use_poll=True,
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        ident="schedweb",
        **(proxy if settings.TRUSTED_PROXY else {}),
    )
