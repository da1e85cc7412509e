"""Read a live Nomad cluster: all of it, or what has changed since the last time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Job, JobKey
from schedweb.domain.node import Node
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.formats.nomad.access import access_warning
from schedweb.formats.nomad.allocations import Listed, read_allocations
from schedweb.formats.nomad.client import Forbidden, Missing, NomadClient
from schedweb.formats.nomad.connection import NomadError
from schedweb.formats.nomad.deployments import read_deployments
from schedweb.formats.nomad.jobs import read_jobs, read_versions, with_status, with_submission
from schedweb.formats.nomad.nodes import read_nodes
from schedweb.formats.nomad.scheduler import read_scheduler_config
from schedweb.formats.nomad.wire import Wire, read_each
from schedweb.formats.problems import Unreadable

Progress = Callable[[str, int, int], None]  # what is being read; how many so far; of how many, or 0
K = TypeVar("K")
T = TypeVar("T")

CONNECTIONS = 8
GONE = "Nomad no longer lists this allocation"


class Cursor(msgspec.Struct, omit_defaults=True):
    """Nomad's indexes at the last reading. An empty one reads everything."""

    nodes: dict[str, int] = {}
    jobs: dict[str, tuple[int, int]] = {}  # created and modified, by "namespace/id"
    deployments: int = 0
    allocations: int = 0


@dataclass(frozen=True, slots=True)
class Reading:
    change: Change
    cursor: Cursor
    warnings: tuple[str, ...]  # what could not be seen
    finished: frozenset[JobKey]  # the jobs that Nomad calls dead, whatever allocations remain


class _Entry(Wire):
    ID: str
    Namespace: str = "default"
    Status: str = ""
    CreateIndex: int = 0
    ModifyIndex: int = 0

    @property
    def key(self) -> JobKey:
        return JobKey(self.Namespace, self.ID)


def read_cluster(
    client: NomadClient,
    known: Snapshot | None = None,
    cursor: Cursor | None = None,
    progress: Progress | None = None,
) -> Reading:
    """The change that brings `known`, last read at `cursor`, up to date. Or a NomadError."""
    reader = _Reader(client, known or Snapshot(), cursor or Cursor(), progress or _quiet)
    reader.read()
    return Reading(reader.change, reader.cursor, tuple(reader.warnings), reader.finished)


def _quiet(what: str, done: int, total: int) -> None:
    """Progress that nobody watches."""


class _Reader:
    def __init__(self, client: NomadClient, known: Snapshot, cursor: Cursor, progress: Progress):
        self.client, self.state, self.progress = client, known, progress
        self.cursor = replace(cursor)
        self.change = Change()
        self.warnings: list[str] = []
        self.finished: frozenset[JobKey] = frozenset()

    def read(self) -> None:
        self._nodes()
        self._settings()
        if warning := access_warning(self.client):
            self.warnings.append(warning)
        self._jobs()
        self._deployments()
        self._allocations()

    def _take(self, change: Change) -> None:
        self.change.absorb(change)
        self.state = self.state.apply(change)

    def _settings(self) -> None:
        route = "operator/scheduler/configuration"
        try:
            with self._reading(route):
                policy = read_scheduler_config(self.client.get(route).body, self.state.policy)
        except Forbidden:
            self.warnings.append(
                "The token may not read the scheduler's settings, so the algorithm and preemption "
                'shown here may not be Nomad\'s. Give it the policy: operator { policy = "read" }'
            )
        else:
            self._take(Change(policy=policy if policy != self.state.policy else None))

    def _nodes(self) -> None:
        listed = {entry.ID: entry.ModifyIndex for entry in self._entries("nodes")}
        held = self.state.nodes
        stale = [
            id for id, at in listed.items() if at != self.cursor.nodes.get(id) or not held.get(id)
        ]
        change = Change(removed_nodes=held.row.keys() - listed.keys())
        change.put(*(n for n in self._each("nodes", stale, self._node) if n != held.get(n.id)))
        self.cursor.nodes = listed
        self._take(change)

    def _node(self, node_id: str) -> Node | None:
        with self._reading(route := f"node/{quote(node_id, safe='')}"):
            nodes = read_nodes(self.client.get(route).body)
        return nodes[0] if nodes else None

    def _jobs(self) -> None:
        listed = {entry.key: entry for entry in self._entries("jobs", namespace="*")}
        self.finished = frozenset(key for key, entry in listed.items() if entry.Status == "dead")
        now = {key: (entry.CreateIndex, entry.ModifyIndex) for key, entry in listed.items()}
        seen = {key: self.cursor.jobs.get("/".join(key)) for key in listed}
        # A job that was purged and run again starts its versions afresh.
        reborn = {key for key, then in seen.items() if then and then[0] != now[key][0]}
        self._take(Change(purged_jobs=self.state.jobs.keys() - (listed.keys() - reborn)))
        held = self.state.jobs
        stale = [key for key in listed if seen[key] != now[key] or key not in held]
        jobs = [job for job in self._each("jobs", stale, self._job) if job != held.get(job.key)]
        rest = listed.keys() & held.keys() - {job.key for job in jobs}
        restated = (with_status(held[key], listed[key].Status) for key in sorted(rest))
        jobs += [job for job in restated if job is not held[job.key]]
        rewound = {job.key for job in jobs if job.version < held.get(job.key, job).version}
        self._take(Change(purged_jobs=rewound, jobs={(job.key, job.version): job for job in jobs}))
        self.cursor.jobs = {"/".join(key): indexes for key, indexes in now.items()}
        if self.change.purged_jobs or any(job.key not in held for job in jobs):
            self.cursor.deployments = 0  # what the token can see may have changed

    def _job(self, key: JobKey) -> Job | None:
        route = f"job/{quote(key.id, safe='')}"
        try:
            document = msgspec.Raw(self.client.get(route, namespace=key.namespace).body)
        except Forbidden:  # it may be listed but not read, which `access_warning` reports
            return None
        with self._reading(route):
            (job,) = read_jobs([document])
        with suppress(
            Missing, Forbidden, Unreadable
        ):  # Nomad keeps a source only if it was given one
            answer = self.client.get(
                f"{route}/submission", namespace=key.namespace, version=job.version
            )
            return with_submission(job, answer.body)
        return job

    def _deployments(self) -> None:
        index = self._index("deployments")
        if index and index == self.cursor.deployments:
            return
        with self._reading("deployments"):
            found = read_deployments(self._list("deployments", namespace="*"))
        newest = {d.job: d for d in sorted(found, key=lambda d: (d.version, d.created_at))}
        held, by_id = self.state.deployments, {one.id: one for one in found}
        # The one that was the newest has its own last word: superseded, or done.
        earlier = [by_id.get(one.id, one) for one in held.values()]
        current = [one for one in (*earlier, *newest.values()) if one.job in self.state.jobs]
        self._take(Change.of(*(one for one in current if one != held.get(one.job))))
        self.cursor.deployments = index

    def _allocations(self) -> None:
        index, since = self._index("allocations"), self.cursor.allocations
        context_changed = self.change.jobs or self.change.purged_jobs or self.change.deployments
        if index and index == since and not context_changed:
            return
        query = {"namespace": "*", "resources": "true", "task_states": "false"}
        documents = self._list("allocations", **query)
        listed = self._interpret(documents)
        if any(self._is_ahead(one.allocation) for one in listed):
            # Nomad moved on between the lists, which are not one snapshot.
            self._nodes()
            self._jobs()
            self._deployments()
            listed = self._interpret(documents)
        if older := self._unseen_versions(listed):
            self.change.put(*older)
            listed = self._interpret(documents, older)
        held = {id: one for own in self.state.allocations.values() for id, one in own.items()}
        change = Change()
        for allocation, modified in listed:
            known = held.pop(allocation.id, None)
            is_new = not allocation.is_history or modified > since or index < since
            if (allocation != known) if known else is_new:
                change.put(allocation)
        change.put(*map(_gone, held.values()))
        self.cursor.allocations = index
        self._take(change)

    def _unseen_versions(self, listed: list[Listed]) -> list[Job]:
        """Older versions that still run. While a rollout is held, replacements get them too."""
        state = self.state
        wanted = {
            (a.job, a.version)
            for a, _ in listed
            if a.live and a.job in state.jobs and not state.job_version(a.job, a.version)
        }
        found = []
        for key in sorted({key for key, _ in wanted}):
            route = f"job/{quote(key.id, safe='')}/versions"
            with suppress(Missing, Forbidden), self._reading(route):
                body = self.client.get(route, namespace=key.namespace).body
                found += read_versions(body)
        return [
            job
            for job in found
            if (job.key, job.version) in wanted and job.version < state.job(job.key).version
        ]

    def _interpret(self, documents: list[msgspec.Raw], more: Iterable[Job] = ()) -> list[Listed]:
        state = self.state
        with self._reading("allocations"):
            older = (job for own in state.older_versions.values() for job in own.values())
            jobs = [*more, *older, *state.stable_jobs.values(), *state.jobs.values()]
            return read_allocations(documents, jobs, state.deployments.values())

    def _is_ahead(self, allocation: Allocation) -> bool:
        job = self.state.jobs.get(allocation.job)
        known = (
            job and job.version >= allocation.version and self.state.nodes.get(allocation.node_id)
        )
        return allocation.live and not known

    def _index(self, route: str) -> int:
        """The index of a whole list, for the price of one entry."""
        return self.client.get(route, namespace="*", per_page=1).index

    def _list(self, route: str, **query: str) -> list[msgspec.Raw]:
        documents: list[msgspec.Raw] = []
        self.progress(route, 0, 0)
        for page in self.client.pages(route, **query):
            documents += page
            self.progress(route, len(documents), 0)
        return documents

    def _entries(self, route: str, **query: str) -> list[_Entry]:
        with self._reading(route):
            return read_each(self._list(route, **query), "entry", _Entry, lambda entry: entry)

    def _each(self, what: str, keys: Sequence[K], fetch: Callable[[K], T | None]) -> list[T]:
        found = []
        pool = ThreadPoolExecutor(CONNECTIONS)
        try:
            for done, pending in enumerate([pool.submit(fetch, key) for key in keys], 1):
                with suppress(Missing):  # it has gone since it was listed
                    found.append(pending.result())
                self.progress(what, done, len(keys))
        finally:
            pool.shutdown(cancel_futures=True)
        return [one for one in found if one]

    @contextmanager
    def _reading(self, route: str) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            cause = self.client.safe(error.problems[0].text)
            raise NomadError(f"Nomad's answer for /v1/{route} cannot be read. {cause}") from None


def _gone(allocation: Allocation) -> Allocation:
    if allocation.ended:
        return replace(allocation, retired=True)
    return replace(allocation, desired="stop", status="complete", reason=GONE, retired=True)
