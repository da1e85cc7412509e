"""Delivering every message twice."""

import threading
from contextlib import suppress

import redis

QUEUE = "schedweb.scheduling"


class Echo:
    """Watches Redis, and pushes a copy of each message that anyone else pushes."""

    def __init__(self, url):
        self.doubled = 0
        self._url, self._copies, self._done = url, set(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self._run, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._done.set()

    def _run(self):
        while not self._done.wait(0.2):
            with suppress(redis.RedisError), redis.Redis.from_url(self._url) as client:
                self._watch(client)

    def _watch(self, client):
        with client.monitor() as monitor:
            while not self._done.is_set():
                match monitor.next_command()["command"].split(" ", 2):
                    case ["LPUSH", _, message] if message in self._copies:
                        self._copies.remove(message)
                    case ["LPUSH", queue, message]:
                        self._copies.add(message)
                        client.lpush(queue, message)
                        self.doubled += 1
