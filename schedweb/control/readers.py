"""A limit on how many requests for pages and lists compute at once.

Threads take turns at the interpreter, and one that queries the database goes to the back each time.
Forty busy readers would finish no sooner than a few, and would slow every heartbeat and decision.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

AT_ONCE = 3
PATIENCE_SECONDS = 0.25  # if no place comes free for this long, one more reader may start
HELD_BACK_SECONDS = 1.0  # the same, while heartbeats are behind


class _Places:
    """A semaphore that serves in order of arrival, so that a long list cannot keep its place."""

    def __init__(self, count: int) -> None:
        self._free, self._lock = count, threading.Lock()
        self._waiting: deque[threading.Event] = deque()
        self._given_at, self._is_held_back = 0.0, False

    def take(self) -> None:
        given = threading.Event()
        with self._lock:
            self._waiting.append(given)
            self._give_free()
        while not given.wait(PATIENCE_SECONDS):
            with self._lock:
                patience = HELD_BACK_SECONDS if self._is_held_back else PATIENCE_SECONDS
                if self._waiting and time.monotonic() - self._given_at >= patience:
                    self._give()

    def give_back(self) -> None:
        with self._lock:
            self._free += 1
            self._give_free()

    def hold_back(self, is_wanted: bool) -> None:
        if is_wanted != self._is_held_back:
            with self._lock:
                self._is_held_back = is_wanted
                self._give_free()

    def _give_free(self) -> None:
        kept_free = AT_ONCE - 1 if self._is_held_back else 0
        while self._waiting and self._free > kept_free:
            self._give()

    def _give(self) -> None:
        self._free, self._given_at = self._free - 1, time.monotonic()
        self._waiting.popleft().set()


class _ThisThread(threading.local):
    has_place = False


_places, _thread = _Places(AT_ONCE), _ThisThread()


@contextmanager
def reading() -> Iterator[None]:
    """Wait for a place, and hold it through the block."""
    _take()
    try:
        yield
    finally:
        _give_back()


@contextmanager
def stepped_aside() -> Iterator[None]:
    """Lend this thread's place, if it has one, while it waits. It must hold no lock."""
    had_place = _thread.has_place
    if had_place:
        _give_back()
    try:
        yield
    finally:
        if had_place:
            _take()


def hold_back(is_wanted: bool) -> None:
    """While this is on, readers go one at a time."""
    _places.hold_back(is_wanted)


def give_way() -> None:
    """Let those who wait go first. Long work calls this between its parts."""
    with stepped_aside():
        pass


def _take() -> None:
    _places.take()
    _thread.has_place = True


def _give_back() -> None:
    _thread.has_place = False
    _places.give_back()
