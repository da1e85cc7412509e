"""Follow Nomad's event stream, to learn when to read and which jobs' allocations to list.

Nothing in an event is stored: the stream has gaps that it does not mark, and omits deletions.
"""

import threading
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from schedweb.formats.nomad.client import Answer, Forbidden, Missing, NomadClient, ServerError
from schedweb.formats.nomad.connection import Connection, NomadError
from schedweb.formats.nomad.wire import Wire

TOPICS = ("Node", "Job", "Allocation", "Deployment", "Evaluation")  # "*" needs a management token
VOLUME_TOPICS = ("CSIVolume", "HostVolume")
RECONNECT_SECONDS = 2.0
NAMESPACE_SECONDS = 1.0  # the least time between two questions about namespaces


class _Allocation(Wire):
    JobID: str = ""


class _Payload(Wire):
    Allocation: _Allocation | None = None


class _Event(Wire):
    Payload: _Payload | None = None


class _Batch(Wire):
    Events: list[_Event] | None = None


class EventWatcher:
    """Keeps a subscription open, on threads of its own, for as long as its `with` block runs."""

    def __init__(self, connection: Connection) -> None:
        self.changed = threading.Event()  # set while `take` has something to give
        self.is_connected = False
        self._connection = connection
        self._lock = threading.Lock()
        self._jobs: set[str] | None = set()
        self._client: NomadClient | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="nomad-events", daemon=True)

    def __enter__(self) -> "EventWatcher":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        if client := self._client:
            client.abort()
        self._thread.join(1)

    def take(self) -> frozenset[str] | None:
        """The ids of the jobs whose allocations changed, or None if events may have been missed."""
        with self._lock:
            jobs, self._jobs = self._jobs, set()
            self.changed.clear()
        return None if jobs is None else frozenset(jobs)

    def _note(self, jobs: set[str] | None) -> None:
        with self._lock:
            self._jobs = None if jobs is None or self._jobs is None else self._jobs | jobs
            self.changed.set()

    def _run(self) -> None:
        was_connected = False
        while not self._closed.is_set():
            with suppress(NomadError), NomadClient(self._connection) as client:
                self._client = client
                if not self._closed.is_set():
                    self._subscribe(client)
            had_stream, self.is_connected = self.is_connected, False
            # A read finds out whether Nomad is down, also if it went just as we were reconnecting.
            if had_stream or was_connected:
                self._note(None)
            was_connected = had_stream
            self._closed.wait(RECONNECT_SECONDS / 10 if had_stream else RECONNECT_SECONDS)

    def _subscribe(self, client: NomadClient) -> None:
        ended = threading.Event()
        known = Answer(b"", 0, is_partial=False)
        with suppress(NomadError):
            known = client.get("namespaces")
        watch = threading.Thread(
            target=_abort_at_new_namespace, args=(client, known, ended), daemon=True
        )
        watch.start()
        try:
            for line in _lines(client):
                self._receive(line)
        finally:
            ended.set()
            client.abort()
            watch.join(1)

    def _receive(self, line: bytes) -> None:
        try:
            events = msgspec.json.decode(line, type=_Batch).Events
        except (ValueError, RecursionError):
            raise NomadError("The event stream cannot be read.") from None
        if not self.is_connected:  # a refused subscription can be silent, so the first line counts
            self.is_connected = True
            self._note(None)
        if events:
            payloads = (event.Payload for event in events if event.Payload)
            self._note({one.Allocation.JobID for one in payloads if one.Allocation})


def _lines(client: NomadClient) -> Iterator[bytes]:
    try:
        yield from client.lines("event/stream", namespace="*", topic=TOPICS + VOLUME_TOPICS)
    except (Forbidden, ServerError):  # how releases before 1.10 refuse the topics that they lack
        yield from client.lines("event/stream", namespace="*", topic=TOPICS)


def _abort_at_new_namespace(client: NomadClient, known: Answer, ended: threading.Event) -> None:
    """Nomad expands "*" once, so work in a later namespace needs a new subscription."""
    while not ended.wait(NAMESPACE_SECONDS):
        try:
            latest = client.get("namespaces", index=known.index, wait="15s")
            if latest.body != known.body:  # another schedweb's index rises at every write
                client.abort()
            known = latest
        except (Forbidden, Missing):
            return
        except NomadError:
            continue
