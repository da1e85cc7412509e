"""`/v1/event/stream`. No events are stored: each is made from a row that a later write stamped."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from django.db.models import Min, Q, QuerySet

from schedweb.api.errors import denial_of
from schedweb.api.nomad.calls import Call, stream_slot
from schedweb.api.nomad.endpoints import Lines
from schedweb.api.nomad.event_topics import SILENT_TOPICS, SOURCES, Event, Source
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.selectors.clusters import stopping
from schedweb.control.store.database import consistent_read
from schedweb.domain.errors import NotFound, Refused
from schedweb.formats.nomad.wire import Document

HEARTBEAT_SECONDS = 1.0  # only a write that fails shows that the client has gone
EVENTS_PER_LINE = 500

_HEARTBEAT = b"{}\n"
_TOPICS = sorted({source.topic for source in SOURCES})


class _Changed(NamedTuple):
    """A row to report. These sort into the order of the stream."""

    written: int  # the row's modify index
    source: int  # a position in SOURCES
    pk: int


def stream(call: Call) -> Lines:
    """It ends with its token, cluster or server. A client that connects again is told why."""
    subscription = _Subscription(call)
    with stream_slot():
        yield b""
        try:
            yield _HEARTBEAT
            while not stopping.is_set():
                call.hold(subscription.sent, HEARTBEAT_SECONDS)
                yield from subscription.new_lines()
        except Exception as error:
            if not denial_of(error):
                raise


class _Subscription:
    """What one client asked for, and the index up to which it has been sent that."""

    def __init__(self, call: Call) -> None:
        self._call, self._filters = call, _topic_filters(call)
        newest, start = call.cluster.index, call.number("index")
        self.sent = min(start - 1, newest) if start else newest
        self._oldest_open = 0  # no evaluation that was made before this index can still change

    def new_lines(self) -> Iterator[bytes]:
        """At least one line. No query stays open while the client reads."""
        changes = self._take_changes() if self._call.index > self.sent else []
        is_silent = True
        for start in range(0, len(changes), EVENTS_PER_LINE):
            if stopping.is_set():
                return
            events = self._events(changes[start : start + EVENTS_PER_LINE])
            for index, batch in groupby(events, lambda event: event["Index"]):
                yield msgspec.json.encode({"Index": index, "Events": list(batch)}) + b"\n"
                is_silent = False
            self._call.check_again()
        if is_silent:
            yield _HEARTBEAT

    def _take_changes(self) -> list[_Changed]:
        cluster = self._call.cluster
        still_open = Evaluation.objects.filter(cluster=cluster, status__in=("pending", "blocked"))
        with consistent_read():
            newest = Cluster.objects.filter(pk=cluster.pk).values_list("index", flat=True).first()
            changes = [
                _Changed(index, position, pk)
                for position, source in enumerate(SOURCES)
                if any(topic in ("*", source.topic) for topic, _ in self._filters)
                and (source.is_namespaced or not cluster.scope)
                for index, pk in self._stamps(source)
            ]
            oldest_open = still_open.aggregate(index=Min("create_index"))["index"]
        self.sent = newest or self.sent
        self._oldest_open = oldest_open or self.sent
        return sorted(changes)

    def _rows(self, source: Source) -> QuerySet[Any]:
        return source.rows.filter(cluster=self._call.cluster)

    def _stamps(self, source: Source) -> list[tuple[int, int]]:
        where = Q(modify_index__gt=self.sent)
        if source.is_namespaced and self._call.namespace != "*":
            where &= Q(namespace=self._call.namespace)
        if source.rows.model is Evaluation:  # which has no database index on modify_index
            where &= Q(create_index__gte=self._oldest_open)
        return list(self._rows(source).filter(where).values_list("modify_index", "pk"))

    def _events(self, changes: list[_Changed]) -> list[Document]:
        """A row that has been written again is left out: it comes with that later write."""
        rows = {
            position: self._rows(SOURCES[position]).in_bulk([one.pk for one in own])
            for position, own in groupby(sorted(changes, key=_source), _source)
        }
        events = []
        for index, position, pk in changes:
            source, row = SOURCES[position], rows[position].get(pk)
            if getattr(row, "modify_index", None) == index:
                with suppress(NotFound):  # its job has just been purged
                    event = source.event(self._call, row)
                    if self._is_wanted(source.topic, event):
                        events.append(_document(source.topic, index, event))
        return events

    def _is_wanted(self, topic: str, event: Event) -> bool:
        keys = ("*", event.key, *event.filter_keys)
        return any(name in ("*", topic) and key in keys for name, key in self._filters)


_source = attrgetter("source")


def _topic_filters(call: Call) -> set[tuple[str, str]]:
    """Each `topic` is `Name` or `Name:key`, and either part may be `*`."""
    filters = set()
    for text in call.request.GET.getlist("topic") or ["*"]:
        topic, _, key = text.partition(":")
        if topic not in ("*", *_TOPICS, *SILENT_TOPICS):
            raise Refused(f'There is no topic "{topic}". The topics are {", ".join(_TOPICS)}.')
        filters.add((topic, key or "*"))
    return filters


def _document(topic: str, index: int, event: Event) -> Document:
    return {
        "Topic": topic,
        "Type": event.type,
        "Key": event.key,
        "Namespace": event.namespace,
        "FilterKeys": [key for key in event.filter_keys if key] or None,
        "Index": index,
        "Payload": event.payload,
    }
