"""Machines that each keep a connection open and send heartbeats on it, from one thread."""

import asyncio
import resource
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
import uvloop

from benchmarks import fleet
from benchmarks.limits.trial import Trial
from benchmarks.served import Served
from schedweb.formats.nomad.node_documents import node_document

CLUSTER = "metal"
API = f"/api/v1/clusters/{CLUSTER}/"


class Machines:
    """The nodes of a `reported` cluster, each with a token of its own.

    Call `trial.start_django` first.
    """

    def __init__(self, served: Served, count: int, interval: float, ttl: float) -> None:
        from django.db import transaction

        from schedweb.control.models import User
        from schedweb.control.services.tokens import token_create

        self.api, self.interval, self.url = served.api, interval, served.server.url
        nodes = fleet.nodes(count)
        settings = {"name": CLUSTER, "mode": "reported", "heartbeat_ttl": ttl}
        self.api.post("/api/v1/clusters/", json=settings)
        self.api.post(f"{API}nodes/import/", json=[node_document(node) for node in nodes])
        self.ids, account = [node.id for node in nodes], User.objects.get(username="tester")
        with transaction.atomic():
            self._tokens = {
                id: token_create(user=None, account=account, role="machine", all_nodes=True).secret
                for id in self.ids
            }
        self.silent: set[str] = set()  # these send one heartbeat and no more
        self.waits: list[float] = []  # in seconds, of each heartbeat that got its 200
        self.faults: list[str] = []

    @contextmanager
    def beating(self) -> Iterator[None]:
        """They start one after another, through the first interval."""
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        done = threading.Event()
        thread = threading.Thread(target=uvloop.run, args=[self._beat_until(done)], daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def marked_down(self) -> int:
        """How many times a heartbeat has lapsed, even if the node has come back since."""
        from schedweb.control.models import AuditEntry

        return AuditEntry.objects.filter(detail__contains="heartbeat lapsed").count()

    def check(self, trial: Trial) -> None:
        trial.expect(f"{len(self.waits):,} heartbeats were answered", bool(self.waits))
        trial.at_most(f"heartbeats that failed {self.faults[:1] or ''}", len(self.faults), 0)
        trial.at_most("the slowest heartbeat", max(self.waits, default=0), 1, "s")

    async def _beat_until(self, done: threading.Event) -> None:
        step = self.interval / len(self.ids)
        tasks = [asyncio.create_task(self._beat(id, n * step)) for n, id in enumerate(self.ids)]
        while not done.is_set():
            await asyncio.sleep(0.1)
        for task in tasks:
            task.cancel()

    async def _beat(self, node_id: str, delay: float) -> None:
        request = (
            f"POST {API}nodes/{node_id}/heartbeat/ HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {self._tokens[node_id]}\r\nContent-Length: 0\r\n\r\n"
        ).encode()
        await asyncio.sleep(delay)
        url, writer = httpx.URL(self.url), None
        while True:
            sent_at = time.monotonic()
            try:
                async with asyncio.timeout(self.interval + 5):
                    if writer is None:
                        reader, writer = await asyncio.open_connection(url.host, url.port)
                    writer.write(request)
                    answer = await reader.readuntil(b"}\n")
                if answer.startswith(b"HTTP/1.1 200"):
                    self.waits.append(time.monotonic() - sent_at)
                else:
                    self.faults.append(answer.decode())
            except (OSError, EOFError, RuntimeError) as error:  # the last for a closed connection
                self.faults.append(repr(error))
                writer = writer and writer.close()
            pause = sent_at + self.interval - time.monotonic()
            await asyncio.sleep(3600 if node_id in self.silent else pause)
