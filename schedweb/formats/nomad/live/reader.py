"""What the steps of a reading share: requests, lists, unreadable objects and the result so far."""

from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.domain.verdict import Verdict
from schedweb.engine import Change, Snapshot
from schedweb.formats.nomad.client import Answer, Missing, NoLeader, NomadClient, Query, ServerError
from schedweb.formats.nomad.connection import NomadError
from schedweb.formats.nomad.wire import Wire, in_words
from schedweb.formats.problems import Unreadable

Progress = Callable[[str, int, int], None]  # what is being read; how many so far; of how many, or 0

CURSOR_VERSION = 1  # raise it when more is read of each object, so that mirrors read them again
CONNECTIONS = 8
MAX_NAME_BYTES = 1024  # the most that the database indexes
MAX_SERVER_ERRORS = 20  # with more, the fault is the server's and not one object's
MAX_REPORTED = 5  # unreadable objects of one kind that are named
_STALE = (
    "Nomad has no leader. This is what one of its servers last knew, which may be out of date, "
    "and Nomad places nothing until it has a leader again."
)


class Cursor(msgspec.Struct, omit_defaults=True):
    """What the next reading needs to know of the last one. An empty cursor reads everything."""

    nodes: dict[str, int] = {}  # modify index, by id
    jobs: dict[str, tuple[int, int]] = {}  # create and modify index, by "namespace/id"
    deployments: int = 0  # the index of the list
    allocations: int = 0  # the index of the list, when it was last read whole
    node_list: int = 0
    allocations_by_job: dict[str, int] = {}  # for the job ids that were listed alone since then
    retry_jobs: list[str] = []  # the ids of jobs with an allocation that was not fully read
    highest: dict[str, int] = {}  # the highest index seen, by list
    access_warning: str = ""
    evaluations: int = 0  # the index of the list
    verdicts: dict[str, Verdict] = {}  # of the jobs that are short, by "namespace/id"
    version: int = 0


class Entry(Wire):
    """What every entry of Nomad's lists has. A step subclasses it for the fields that it needs."""

    ID: str
    Namespace: str = "default"
    ModifyIndex: int = 0


class GroupSummary(Wire):
    Queued: int = 0
    Starting: int = 0
    Running: int = 0
    Complete: int = 0


class _JobSummary(Wire):
    Summary: dict[str, GroupSummary] | None = None


class JobEntry(Entry):
    Status: str = ""
    CreateIndex: int = 0
    JobModifyIndex: int = 0
    JobSummary: _JobSummary | None = None

    @property
    def key(self) -> JobKey:
        return JobKey(self.Namespace, self.ID)

    @property
    def name(self) -> str:
        return f"{self.Namespace}/{self.ID}"

    @property
    def groups(self) -> dict[str, GroupSummary]:
        return (self.JobSummary and self.JobSummary.Summary) or {}


class _Identity(Wire):
    ID: Any = None


E = TypeVar("E", bound=Entry)
T = TypeVar("T")


@dataclass(slots=True)
class Listing(Generic[E]):
    """One of Nomad's lists, at one index."""

    index: int
    entries: list[E] = field(default_factory=list)
    documents: list[msgspec.Raw] = field(default_factory=list)  # of `entries`, in their order
    unreadable: set[str | None] = field(default_factory=set)  # ids; None for an entry without one

    def may_hide(self, id: str) -> bool:
        """Whether an unreadable entry could be this object, which must then not count as gone."""
        return id in self.unreadable or None in self.unreadable


class Reader:
    """One pass over a Nomad cluster. Steps read through it, and `apply` what they find."""

    def __init__(
        self,
        client: NomadClient,
        known: Snapshot,
        cursor: Cursor,
        progress: Progress | None,
        changed_jobs: Set[str] | None,
    ) -> None:
        self.client, self.changed_jobs = client, changed_jobs
        self.snapshot = known  # with `change` applied
        self.change = Change()
        if cursor.version < CURSOR_VERSION:  # a job's create index still tells it from a namesake
            jobs = {name: (created, 0) for name, (created, _) in cursor.jobs.items()}
            cursor = Cursor(jobs=jobs, highest=cursor.highest, version=CURSOR_VERSION)
            self.changed_jobs = None
        self.cursor = replace(cursor, highest=dict(cursor.highest))
        self.is_stale = False
        self.listed_jobs: list[JobEntry] = []
        self.verdicts: dict[JobKey, Verdict] = {}
        self.finished: set[JobKey] = set()
        self.incomplete: set[JobKey] = set()
        self.unreadable: dict[str, dict[str, str]] = {}  # causes, by list and then by name
        self.unseen: list[str] = []
        self._progress = progress or (lambda *_: None)
        self._warnings: list[str] = []
        self._server_errors = 0

    def apply(self, change: Change) -> None:
        if change:
            self.change.absorb(change)
            self.snapshot = self.snapshot.apply(change)

    def warn(self, warning: str) -> None:
        self._warnings.append(warning)

    def cannot_see(self, clause: str) -> None:
        """Note a gap that bears on every placement, so that no answer is "fits" or "safe"."""
        self.unseen.append(clause)

    def warnings(self) -> tuple[str, ...]:
        found = [_STALE] if self.is_stale else []
        found += self._warnings
        for route, causes in self.unreadable.items():
            found += [
                f"One of Nomad's {route} cannot be read, and is missing or out of date here: "
                f"{self.client.safe(name)[:100]}. {self.client.safe(cause)}"
                for name, cause in sorted(causes.items())[:MAX_REPORTED]
            ]
            if len(causes) > MAX_REPORTED:
                found.append(f"In all, {len(causes):,} of Nomad's {route} cannot be read.")
        return tuple(found)

    def get(self, route: str, **query: Query) -> Answer:
        """Ask the leader or, from the moment that there is none, whichever server answers."""
        if not self.is_stale:
            try:
                return self.client.get(route, **query)
            except NoLeader:
                self.is_stale = True
        return self.client.get(route, stale="true", **query)

    def get_current(self, route: str, **query: Query) -> Answer:
        """As `get`, for a route whose index only rises. A stale answer may not be an older one."""
        answer = self.get(route, **query)
        self._refuse_older(answer, self.cursor.highest.get(route, 0))
        self.cursor.highest[route] = answer.index  # a leader's can fall, after a restore
        return answer

    def get_listed(self, route: str, entry: Entry, **query: Query) -> Answer:
        """As `get`, for one object. A stale answer may not be older than its entry in the list."""
        answer = self.get(route, **query)
        self._refuse_older(answer, entry.ModifyIndex)
        return answer

    def note_index(self, route: str, index: int) -> None:
        """An object that was fetched after its list can be newer than that list."""
        if index > self.cursor.highest.get(route, 0):
            self.cursor.highest[route] = index

    def _refuse_older(self, answer: Answer, seen: int) -> None:
        if self.is_stale and answer.index < seen:
            raise NomadError(
                f"Nomad has no leader, and the server that answered is at index {answer.index}, "
                f"behind the {seen} that was already read. The newer state is kept."
            )

    def is_unchanged(self, route: str, index: int, **query: Query) -> bool:
        """Whether a list is still at `index`, which costs one entry to find out."""
        return bool(index) and self.get_current(route, per_page=1, **query).index == index

    def listing(self, route: str, shape: type[E], **query: Query) -> Listing[E]:
        """A whole list, in one request.

        Nomad compares paging tokens as text, though it orders lists otherwise, so pages can repeat
        entries, skip them or never end. One answer is also one consistent moment.
        """
        self._progress(route, 0, 0)
        answer = self.get_current(route, **query)
        where = f"/v1/{route} at {self.client.connection.address}"
        if answer.is_partial:
            raise NomadError(f"{where} gave one page, though the whole list was asked for.")
        try:
            documents = msgspec.json.decode(answer.body, type=list[msgspec.Raw] | None) or []
        except (ValueError, RecursionError):
            raise NomadError(f"{where} gave no list. Is that Nomad?") from None
        listing, decoder = Listing[E](answer.index), msgspec.json.Decoder(shape, strict=False)
        self.unreadable.pop(route, None)
        for position, document in enumerate(documents, 1):
            try:
                listing.entries.append(decoder.decode(document))
                listing.documents.append(document)
            except (ValueError, RecursionError) as error:
                listing.unreadable.add(id := _id_of(document))
                self.report(route, id or f"entry {position}", in_words(error))
        return listing

    def report(self, route: str, name: str, cause: str) -> None:
        self.unreadable.setdefault(route, {})[name] = cause

    @contextmanager
    def isolated(self, route: str, name: str) -> Iterator[None]:
        """If the block cannot read its one object, report that and go on after the block."""
        try:
            yield
        except Unreadable as error:
            self.report(route, name, error.problems[0].message)
        except (Missing, ServerError) as error:
            self._server_errors += isinstance(error, ServerError)
            if self._server_errors > MAX_SERVER_ERRORS:
                raise
            self.report(route, name, str(error))

    def fetch_each(
        self,
        route: str,
        entries: Sequence[E],
        fetch: Callable[[E], T],
        name: Callable[[E], str],
    ) -> list[tuple[E, T]]:
        """Fetch the object of each entry, several at once. Unreadable ones are left out."""
        found = []
        pool = ThreadPoolExecutor(CONNECTIONS)
        try:
            futures = [pool.submit(fetch, entry) for entry in entries]
            for done, (entry, future) in enumerate(zip(entries, futures, strict=True), 1):
                with self.isolated(route, name(entry)):
                    found.append((entry, future.result()))
                self._progress(route, done, len(entries))
        finally:
            pool.shutdown(cancel_futures=True)
        return found


def check_names(*names: str) -> None:
    """Refuse one object for a name that would make the database refuse the whole reading."""
    for name in names:
        if "\0" in name or len(name.encode()) > MAX_NAME_BYTES:
            raise Unreadable(f"A name holds a NUL character, or over {MAX_NAME_BYTES:,} bytes.")


def _id_of(document: msgspec.Raw) -> str | None:
    try:
        id = msgspec.json.decode(document, type=_Identity).ID
    except (ValueError, RecursionError):
        return None
    return id if isinstance(id, str) else None
