"""A server's or a worker's own question processes. They start when they are first needed."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe

from django.conf import settings

from schedweb.control import limits
from schedweb.control.questions import LANES, Answerer, Busy, Lane, Reply

GRACE_SECONDS = 3.0  # past its time limit, for a search to hand in what it has found
START_SECONDS = 60.0
PATIENCE_SECONDS = 0.5  # to wait for a busy process, since a new one must read its snapshots
IDLE_SECONDS = 300.0  # after which all but the last used process of a lane are ended

log = logging.getLogger(__name__)


class _Process:
    """One question process, seen from its server."""

    def __init__(self, lane: Lane) -> None:
        self._lane, self._is_overdue = lane, False
        self._connection, theirs = Pipe()
        arguments = [str(LANES.index(lane)), str(theirs.fileno())]
        # OpenBLAS would set aside memory for a thread on each core, which counts toward the limit.
        environment = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        with theirs:
            self._popen = subprocess.Popen(
                [sys.executable, "-P", "-m", "schedweb.site.questions.process", *arguments],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=os.environ | environment,
            )
        self.used_at = time.monotonic()

    def becomes_ready(self) -> bool:
        """Wait until it asks for a question. If it has ended instead, say so."""
        with suppress(EOFError, OSError):
            if self._connection.poll(START_SECONDS):
                self._connection.recv_bytes()
                if self._popen.poll() is None:
                    return True
        self.end()
        return False

    def answer(self, request: bytes) -> Reply:
        started = time.monotonic()
        try:
            with self._killed_after(self._lane.seconds + GRACE_SECONDS):
                self._connection.send_bytes(request)
                reply = Reply.of(self._connection.recv_bytes())
        except (EOFError, OSError):
            self.end()
            error = limits.TooSlow(self._lane.seconds) if self._is_overdue else self.interruption()
            return Reply(error=error, seconds=time.monotonic() - started)
        self.used_at = time.monotonic()
        return reply

    @property
    def has_ended(self) -> bool:
        return self._connection.closed

    def end(self) -> None:
        with self._popen, self._connection:
            self._popen.kill()

    @contextmanager
    def _killed_after(self, seconds: float) -> Iterator[None]:
        def kill() -> None:
            self._is_overdue = True
            self._popen.kill()

        timer = threading.Timer(seconds, kill)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def interruption(self) -> limits.Interrupted:
        code = self._popen.returncode
        cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        log.error("A question process has ended unexpectedly (%s).", cause)
        return limits.Interrupted(f"The process that was working this out has ended ({cause}).")


class _Pool:
    """One lane's processes. The one used last is used next, since its snapshots are the newest."""

    def __init__(self, lane: Lane) -> None:
        self._lane, self._freed = lane, threading.Condition()
        self._idle: list[_Process] = []
        self._busy = 0

    def answer(self, request: bytes) -> Reply:
        with self._freed:
            self._freed.wait_for(lambda: self._idle or not self._busy, PATIENCE_SECONDS)
            if not self._freed.wait_for(self._has_room, self._lane.seconds):
                return Reply(error=Busy(self._lane))
            self._end_unused()
            process = self._idle.pop() if self._idle else None
            self._busy += 1
        try:
            if process is None or not process.becomes_ready():
                process = _Process(self._lane)
                if not process.becomes_ready():
                    return Reply(error=process.interruption())
            return process.answer(request)
        except OSError as error:
            cause = f"No process could be started to work this out ({error.strerror})."
            return Reply(error=limits.Interrupted(cause))
        finally:
            with self._freed:
                self._busy -= 1
                if process and not process.has_ended:
                    self._idle.append(process)
                self._freed.notify()

    def close(self) -> None:
        """A busy process is left to answer. It ends with this one at the latest."""
        with self._freed:
            while self._idle:
                self._idle.pop().end()

    def _has_room(self) -> bool:
        return bool(self._busy < settings.QUESTION_PROCESSES)

    def _end_unused(self) -> None:
        while self._idle[1:] and time.monotonic() - self._idle[0].used_at > IDLE_SECONDS:
            self._idle.pop(0).end()


@contextmanager
def question_processes() -> Iterator[Answerer]:
    pools = {lane: _Pool(lane) for lane in LANES}
    try:
        yield lambda lane, request: pools[lane].answer(request)
    finally:
        for pool in pools.values():
            pool.close()
