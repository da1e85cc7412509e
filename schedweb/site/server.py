"""The web server, and waiting to be told to stop."""

import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence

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
    proxy = {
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


def wait_for_stop(threads: Sequence[threading.Thread]) -> bool:
    """Return True on SIGTERM or SIGINT, and False if a thread dies, so a supervisor can restart."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while all(thread.is_alive() for thread in threads):
            time.sleep(1)
    except KeyboardInterrupt:
        return True
    return False
