"""Waiting for the signal to stop, and then for the work under way."""

import signal
import threading
import time
from collections.abc import Sequence

GRACE_SECONDS = 8.0  # within the ten that a container gets; work that is cut short is redone


class StopSignal:
    """Catches SIGTERM and SIGINT from when it is made. A second one ends the process at once."""

    _SIGNALS = (signal.SIGTERM, signal.SIGINT)

    def __init__(self) -> None:
        self.caught_at: float | None = None
        for number in self._SIGNALS:
            signal.signal(number, self._catch)

    def wait(self, threads: Sequence[threading.Thread]) -> bool:
        """Return False if a thread dies first, so that a supervisor can restart the process."""
        while self.caught_at is None and all(thread.is_alive() for thread in threads):
            time.sleep(0.2)
        return self.caught_at is not None

    def _catch(self, *_: object) -> None:
        self.caught_at = time.monotonic()
        for number in self._SIGNALS:
            signal.signal(number, signal.SIG_DFL)


def join_all(threads: Sequence[threading.Thread], since: float | None) -> None:
    """Wait for threads that were told to stop, within the period of grace that began `since`."""
    deadline = (since or time.monotonic()) + GRACE_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
