"""A question process. `pool.py` runs it, with a lane's number and a socket as its arguments.

It answers one question at a time, and keeps its own snapshots between them.
"""

import os
import resource
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from schedweb.cli.startup import django_loaded, tune_interpreter


def main(lane_number: int, server: Connection) -> None:
    # Ctrl-C and systemd signal every process. The server then lets its requests finish.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    with django_loaded():
        from django.conf import settings
        from django.db import close_old_connections

        from schedweb.control.questions import LANES, answer

    lane = LANES[lane_number]
    os.nice(lane.niceness)
    _limit_memory(int(settings.QUESTION_MB * 2**20))
    tune_interpreter()
    with suppress(EOFError, ConnectionError):
        server.send_bytes(b"")  # ready
        while True:
            request = server.recv_bytes()
            close_old_connections()
            server.send_bytes(bytes(answer(lane, request)))


def _end_with_the_server() -> None:
    """Standard input is a pipe that only the server holds, so it closes however that ends."""
    os.read(0, 1)
    os._exit(0)


def _limit_memory(limit: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # the system's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    with suppress(OSError):  # if the machine runs out, Linux then ends this and not the server
        Path("/proc/self/oom_score_adj").write_text("1000")


if __name__ == "__main__":
    main(int(sys.argv[1]), Connection(int(sys.argv[2])))
