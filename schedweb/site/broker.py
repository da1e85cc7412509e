"""The broker for a single process: Kombu's in-memory one, woken by each message, not by polling."""

import threading
from typing import Any

from kombu.transport import memory

_LONGEST_WAIT = 0.25  # so that a worker soon notices that it is to stop


class Channel(memory.Channel):
    published = 0  # by all channels
    arrival = threading.Condition()

    def basic_publish(self, *arguments: Any, **options: Any) -> None:
        super().basic_publish(*arguments, **options)  # type: ignore[no-untyped-call]
        with Channel.arrival:
            Channel.published += 1
            Channel.arrival.notify_all()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        """Deliver one message, or raise TimeoutError. Celery calls this in a loop."""
        seen = Channel.published  # read first, so that a message sent meanwhile ends the wait
        try:
            super().drain_events(connection, timeout=0)  # type: ignore[no-untyped-call]
        except TimeoutError:
            seconds = min(timeout or _LONGEST_WAIT, _LONGEST_WAIT)
            with Channel.arrival:
                Channel.arrival.wait_for(lambda: Channel.published != seen, seconds)
        else:
            return
        super().drain_events(connection, timeout=0)  # type: ignore[no-untyped-call]
