"""A question process. `pool.py` runs it, with a lane's number and a socket as its arguments.

It answers one question at a time, and keeps its own snapshots between them. Before each question
it sends an empty message, or else ends, and another takes its place.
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

_MB = 2**20


def main(lane_number: int, server: Connection) -> None:
    # Ctrl-C and systemd signal every process. The server then lets its requests finish.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    with django_loaded():
        from django.conf import settings
        from django.db import close_old_connections

        from schedweb.control.limits import TooBig
        from schedweb.control.questions import LANES, answer
        from schedweb.control.store.snapshots import cached_megabytes

    lane = LANES[lane_number]
    _give_way_to_the_server(lane.niceness)
    tune_interpreter()
    with suppress(EOFError, ConnectionError):
        while True:
            _limit_memory(cached_megabytes() + settings.QUESTION_MB)
            server.send_bytes(b"")
            request = server.recv_bytes()
            close_old_connections()
            reply = answer(lane, request)
            server.send_bytes(bytes(reply))
            # Python keeps memory that it has freed, and the next question must have room too.
            is_bloated = _megabytes_in_use() - cached_megabytes() > settings.QUESTION_MB / 2
            if is_bloated or isinstance(reply.error, TooBig):
                break
    os._exit(0)  # without first freeing every object


def _end_with_the_server() -> None:
    """Standard input is a pipe that only the server holds, so it closes however that ends."""
    os.read(0, 1)
    os._exit(0)


def _give_way_to_the_server(niceness: int) -> None:
    os.nice(niceness)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):  # if the machine runs out of memory, Linux then ends this first
        Path("/proc/self/oom_score_adj").write_text("1000")


def _limit_memory(megabytes: float) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):  # the system's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (int(megabytes * _MB), most))


def _megabytes_in_use() -> float:
    """As the limit counts them, or 0 on a system that does not say."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize() / _MB
    return 0


if __name__ == "__main__":
    main(int(sys.argv[1]), Connection(int(sys.argv[2])))
