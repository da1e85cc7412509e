"""The threads by which a process shows that it is alive.

The watchdog frees the locks that a frozen or cut-off process holds in PostgreSQL.
PostgreSQL's own timeout ends a transaction that is idle, but not one that stopped halfway through
a batch of statements, and that would keep its cluster locked for ever. So every long-running
process names its sessions and runs one query, over and over. The query is its own sign of life,
and it ends the transactions of any process that has shown none for as long as a lease lasts.
"""

import logging
import os
import secrets
import socket
import threading
import time
from contextlib import suppress

from django.conf import settings
from django.db import Error, connection

from schedweb.control import clock
from schedweb.control.selectors.clusters import stopping
from schedweb.control.services.heartbeats import LISTEN_SECONDS, listener
from schedweb.control.services.tokens import tokens_store_uses
from schedweb.control.store.locks import SESSION_NAME, end_silent_transactions

log = logging.getLogger(__name__)


def start_watchdog() -> None:
    """Call it before starting other threads. SQLite needs none: its locks end with the process."""
    if connection.vendor != "postgresql":
        return
    name = f"{SESSION_NAME} {os.getpid()} {secrets.token_hex(3)} on {socket.gethostname()}"
    connection.settings_dict["OPTIONS"]["application_name"] = name[:63]  # PostgreSQL keeps no more
    connection.close()  # the next one carries the name
    threading.Thread(target=_watch, name="watchdog", daemon=True).start()


def _watch() -> None:
    while True:
        try:
            ended = end_silent_transactions(settings.LEASE_SECONDS)
        except Error:
            connection.close()  # requests and tasks report an outage; this only tries again
        else:
            for name in ended:
                log.warning("Rolled back the work of %s, which has gone silent.", name)
        time.sleep(settings.LEASE_SECONDS / 5)


def start_listening(address: str = "") -> threading.Thread:
    """Store the heartbeats that this process hears, without which no node's can lapse.

    `schedweb serve` gives its address, so that after a crash it replaces its own row, and tells the
    listener how far it has kept up. Of another server we know only that its process runs.
    """
    listener.name = f"{socket.gethostname()} {address or os.getpid()}"
    listener.note_gap()
    thread = threading.Thread(target=_listen, args=[not address], name="listening", daemon=True)
    thread.start()
    return thread


def _listen(assume_heard: bool) -> None:
    while True:
        is_last = stopping.is_set()
        try:
            listener.store()
            tokens_store_uses()
        except Error:
            connection.close()  # requests and tasks report an outage; this only tries again
        if is_last:
            break
        stopping.wait(LISTEN_SECONDS)
        if assume_heard:
            listener.note_heard(clock.now() - LISTEN_SECONDS / 2)
    with suppress(Error):
        listener.leave()
