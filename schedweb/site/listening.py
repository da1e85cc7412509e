"""The thread that records this web server's heartbeat, without which no node's can lapse."""

import threading

from django.db import Error, connection

from schedweb.control.selectors.clusters import stopping
from schedweb.control.services.heartbeats import LISTEN_SECONDS, heartbeats_listen


def start_listening() -> threading.Thread:
    thread = threading.Thread(target=_listen, name="listening", daemon=True)
    thread.start()
    return thread


def _listen() -> None:
    resuming = True
    while not stopping.is_set():
        try:
            heartbeats_listen(resuming=resuming)
            resuming = False
        except Error:
            connection.close()  # requests and tasks report an outage; this only tries again
            resuming = True
        stopping.wait(LISTEN_SECONDS)
