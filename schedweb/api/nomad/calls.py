"""One request from a Nomad client: who asks, about which cluster, and what it sent."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, TypeVar

import msgspec
from django.http import HttpRequest

from schedweb.api.views import Caller
from schedweb.control import access, limits
from schedweb.control.models import Cluster, User
from schedweb.control.models.clusters import StampedRow
from schedweb.control.selectors.clusters import cluster_after, cluster_for_region
from schedweb.control.selectors.engine_types import Snapshot
from schedweb.control.store.history import storable
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.write.transaction import Outcome
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.formats.nomad.wire import Document, Wire, in_words

MAX_WAITING = 16  # a third of their lane's threads, so that the pages always have some
MAX_STREAMS = 8  # of those, since a stream never gives its thread back
HAS_LEFT = "schedweb.has_left"  # in the environ: a function that says whether the client has gone

_waiting = threading.BoundedSemaphore(MAX_WAITING)
_streaming = threading.BoundedSemaphore(MAX_STREAMS)
_MAX_NUMBER = 2**63 - 1
_FLAGS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}

Whole = Annotated[int, msgspec.Meta(ge=-_MAX_NUMBER, le=_MAX_NUMBER)]
W = TypeVar("W", bound=Wire)


class Call:
    """One authenticated request, with readers for its parameters and its body."""

    def __init__(
        self, request: HttpRequest, authenticate: Callable[[], User], by_namespace: bool
    ) -> None:
        self.request, self._authenticate = request, authenticate
        self._by_namespace = by_namespace  # whether a role in some namespaces will do
        self.user = authenticate()
        self.region = self.text("region")
        self._cluster: Cluster | None = None

    @property
    def cluster(self) -> Cluster:
        """Found at its first use, since a job in the body may still name the region."""
        if self._cluster is None:
            self._cluster = self._admitted(cluster_for_region(self.user, self.region))
        return self._cluster

    @property
    def caller(self) -> Caller:
        return {"cluster": self.cluster, "user": self.user}

    @property
    def snapshot(self) -> Snapshot:
        return snapshot_of(self.cluster)

    @property
    def index(self) -> int:
        """The cluster's index before the call, so a client that waits past it misses no change."""
        return self._cluster.index if self._cluster else 1

    @property
    def namespace(self) -> str:
        return self.text("namespace") or "default"

    def wait_past(self, index: int, seconds: float) -> bool:
        """Wait until the cluster is past `index`, unless too many wait. Return whether it is."""
        if _waiting.acquire(blocking=False):
            try:
                self.hold(index, seconds)
            finally:
                _waiting.release()
        return self.cluster.index > index

    def hold(self, index: int, seconds: float) -> None:
        """The wait itself, for a caller that already counts among those who wait."""
        found = cluster_after(self.cluster, index, seconds, self.check_again)
        if found.pk != self.cluster.pk:  # it was deleted, and another has taken its name
            raise access.NoSuchCluster(found.name)
        self._cluster = found
        self.check_again()

    def check_again(self) -> None:
        """During a wait the token may be revoked, or its user lose some of their reach."""
        if self.request.META.get(HAS_LEFT, bool)():
            raise Refused("The client has left.")  # so that another may wait in its place
        self.user = self._authenticate()
        name, opened = self.cluster.name, access.opened(self.user, self.cluster)
        if opened is None:
            raise access.NoSuchCluster(name)
        self._admitted(opened)

    def _admitted(self, cluster: Cluster) -> Cluster:
        if not self._by_namespace:
            access.require_whole(cluster)
        return cluster

    def key(self, job_id: str) -> JobKey:
        return JobKey(self.namespace, storable(job_id))

    def text(self, name: str) -> str:
        return storable(self.request.GET.get(name, ""))

    def flag(self, name: str, default: bool = False) -> bool:
        word = self.text(name)
        if word and word.lower() not in _FLAGS:
            raise Refused(f'The parameter {name} must be true or false, not "{word}".')
        return _FLAGS[word.lower()] if word else default

    def number(self, name: str) -> int | None:
        digits = self.text(name)
        if digits and not (digits.isascii() and digits.isdigit() and len(digits) <= 18):
            raise Refused(f'The parameter {name} must be a whole number, not "{digits}".')
        return int(digits) if digits else None

    def body(self, shape: type[W], limit: int = limits.SMALL_BODY) -> W:
        return read_part(self.document(limit), shape)

    def document(self, limit: int = limits.SMALL_BODY) -> Document:
        limits.check_body(self.request, limit)
        try:
            document = msgspec.json.decode(self.request.body or b"{}")
        except (ValueError, RecursionError) as error:
            raise Refused(f"The body is not valid JSON: {error}.") from None
        if not isinstance(document, dict):
            raise Refused("The body must be a JSON object.")
        return document


@contextmanager
def stream_slot() -> Iterator[None]:
    """Count as one of the streams, and as one of the requests that wait."""
    with ExitStack() as held:
        for slots in (_streaming, _waiting):
            if not slots.acquire(blocking=False):
                raise limits.TooMany(
                    f"This server holds at most {MAX_STREAMS} event streams, and {MAX_WAITING}"
                    " streams and blocking queries together. Try again shortly.",
                    retry_after=5,
                )
            held.callback(slots.release)
        yield


def read_part(document: Document, shape: type[W]) -> W:
    """As Nomad reads JSON: names in any case, and a null like a field that is left out."""
    names = {name.lower(): name for name in shape.__struct_fields__}
    given = {names.get(k.lower(), k): v for k, v in document.items() if v is not None}
    try:
        return msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise Refused(in_words(error)) from None


def indexes(row: StampedRow) -> Document:
    return {"CreateIndex": row.create_index, "ModifyIndex": row.modify_index}


def receipt(outcome: Outcome) -> Document:
    """What the answer to every write holds."""
    return {
        "Index": outcome.index,
        "EvalID": outcome.evaluation_id,
        "EvalCreateIndex": outcome.index if outcome.evaluation_id else 0,
    }
