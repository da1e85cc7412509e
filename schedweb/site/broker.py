"""The broker for a single process: Kombu's in-memory one, woken by each message, not by polling."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

_LONGEST_WAIT = 0.25  # so that a worker soon notices that it is to stop

_arrival = threading.Condition()


class Channel(memory.Channel):
    def _put(self, queue: str, message: object, **options: Any) -> None:
        with _arrival:
            super()._put(queue, message, **options)  # type: ignore[no-untyped-call]
            _arrival.notify_all()

    def has_message(self) -> bool:
        return any(map(self._size, self._active_queues))


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: object, timeout: float | None = None, **_: Any) -> None:
        with _arrival:
            _arrival.wait_for(
                lambda: any(channel.has_message() for channel in self.channels),
                min(timeout or _LONGEST_WAIT, _LONGEST_WAIT),
            )
        assert self.cycle is not None
        try:
            self.cycle.get(self._deliver, timeout=timeout)
        except Empty:
            raise TimeoutError from None
