"""A whole cluster as a folder of Nomad's own documents.

What those cannot say goes in schedweb.json: reservations, our settings, and for each document
the fields that reading it back would lose. These additions are filed under the document's digest,
so a document that someone has edited is read just as it stands.
"""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.policy import Policy
from schedweb.domain.queue import Waiting
from schedweb.domain.reservation import Reservation
from schedweb.domain.value import Value
from schedweb.engine.change import Change
from schedweb.formats.nomad.allocation_documents import allocation_stub
from schedweb.formats.nomad.allocations import read_allocations
from schedweb.formats.nomad.deployments import deployment_document, read_deployments
from schedweb.formats.nomad.jobs import read_jobs
from schedweb.formats.nomad.node_documents import node_document
from schedweb.formats.nomad.nodes import nodes_from
from schedweb.formats.nomad.scheduler import read_scheduler_config, scheduler_config
from schedweb.formats.nomad.wire import Document, in_words, split
from schedweb.formats.problems import Unreadable
from schedweb.formats.text import decode, read_bytes
from schedweb.formats.totals import totals
from schedweb.jobspec import job_document

FORMAT = 1
MAX_FILE_BYTES = 1_000_000_000
OURS = "schedweb.json"

V = TypeVar("V", bound=Value)
Reader = Callable[[list[msgspec.Raw]], list[V]]


@dataclass(frozen=True, slots=True)
class Contents:
    change: Change  # from an empty cluster to this one
    settings: dict[str, float | None] = field(default_factory=dict)  # those beside its policy
    notes: tuple[str, ...] = ()


class _Ours(msgspec.Struct):
    format: int
    policy: Policy = Policy()
    settings: dict[str, float | None] = {}
    reservations: list[Reservation] = []
    waiting: list[Waiting] = []
    additions: dict[str, Document] = {}


def read_folder(path: Path) -> Contents:
    """Only nodes.json is needed. Raises Unreadable, naming the file."""
    if not (path / "nodes.json").is_file():
        raise Unreadable(f"{path} has no nodes.json, so it is not an exported cluster.")
    folder = _Reading(path)
    nodes = folder.values("nodes.json", nodes_from)
    jobs = folder.values("job-versions.json", read_jobs) + folder.values("jobs.json", read_jobs)
    deployments = folder.values("deployments.json", read_deployments)
    deployments.sort(key=lambda deployment: deployment.created_at)
    allocations = folder.values(
        "allocations.json", lambda docs: [a for a, _ in read_allocations(docs, jobs, deployments)]
    )
    ours = folder.ours
    change = Change.of(*nodes, *jobs, *deployments, *allocations, *ours.reservations, *ours.waiting)
    change.policy = folder.policy()
    return Contents(change, ours.settings, tuple(folder.notes()))


class _Reading:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._file(OURS) as data:
            self.ours = _Ours(FORMAT) if data is None else _read_ours(data)
        self._unused = set(self.ours.additions)

    def values(self, name: str, read: Reader[V]) -> list[V]:
        with self._file(name) as data:
            documents = [] if data is None else split(data)
            values = read(documents)
        if not self.ours.additions:
            return values
        with self._file(OURS, read=False):
            return [self._whole(value, doc) for value, doc in zip(values, documents, strict=True)]

    def _whole(self, value: V, document: msgspec.Raw) -> V:
        digest = _digest(msgspec.json.decode(document))
        if digest not in self.ours.additions:
            return value
        self._unused.discard(digest)
        fields = msgspec.to_builtins(value) | self.ours.additions[digest]
        return msgspec.convert(fields, type(value))

    def policy(self) -> Policy:
        with self._file("scheduler-config.json") as data:
            ours = self.ours.policy
            policy = ours if data is None else read_scheduler_config(data, ours)
        return ours if scheduler_config(policy) == scheduler_config(ours) else policy

    def notes(self) -> Iterator[str]:
        lacks = {
            "jobs.json": "the cluster has no jobs",
            "allocations.json": "the nodes are empty",
            "scheduler-config.json": "Nomad's default settings are assumed",
        }
        for name, consequence in lacks.items():
            if not (self._path / name).exists():
                yield f"There is no {name}, so {consequence}."
        if self._unused:
            yield (
                f"Documents changed or removed since the export: {len(self._unused):,}. "
                f"What {OURS} adds to them, such as a job's source, was left out."
            )

    @contextmanager
    def _file(self, name: str, *, read: bool = True) -> Iterator[bytes | None]:
        file = self._path / name
        try:
            yield read_bytes(file, MAX_FILE_BYTES) if read and file.exists() else None
        except msgspec.MsgspecError as error:
            raise Unreadable(in_words(error)).within(name) from None
        except Unreadable as error:
            raise error.within(name) from None


def _read_ours(data: bytes) -> _Ours:
    document = msgspec.json.decode(decode(data), type=Document)
    if (found := document.get("format")) != FORMAT:
        raise Unreadable(f"It is in format {found}, and this schedweb reads format {FORMAT}.")
    return msgspec.convert(document, _Ours)


def write_folder(path: Path, contents: Contents, *, overwrite: bool = False) -> None:
    """Jobs may hold secrets, so only the owner can read the files."""
    try:
        if not overwrite and path.exists() and any(path.iterdir()):
            raise Refused(f"{path} is not empty. Name a new folder, or overwrite this one.")
        files = _files(contents)
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path) as draft:  # a full disk spoils no older export
            for name, data in files.items():
                Path(draft, name).touch(mode=0o600)
                Path(draft, name).write_bytes(data)
            for name in files:
                Path(draft, name).replace(path / name)
    except OSError as error:
        raise Refused(f"Cannot write to {path}: {(error.strerror or '').lower()}.") from None


def _files(contents: Contents) -> dict[str, bytes]:
    change = contents.change
    policy = change.policy or Policy()
    waiting = [entry for entry in change.waiting.values() if entry]
    ours = _Ours(FORMAT, policy, contents.settings, list(change.reservations.values()), waiting)
    files: dict[str, bytes] = {}

    def add(
        name: str, values: Sequence[V], write: Callable[[V], Document], read: Reader[V]
    ) -> None:
        encoded = [msgspec.json.encode(write(value)) for value in values]
        files[name] = b"[\n" + b",\n".join(encoded) + b"\n]\n"
        reread = read([msgspec.Raw(document) for document in encoded])
        for value, again, document in zip(values, reread, encoded, strict=True):
            if value != again:
                ours.additions[_digest(msgspec.json.decode(document))] = _lost(value, again)

    jobs = [job for _, job in sorted(change.jobs.items())]
    newest = {job.key: job for job in jobs}
    deployments = sorted(change.deployments.values(), key=lambda one: one.created_at)
    add("nodes.json", list(change.nodes.values()), node_document, nodes_from)
    add("jobs.json", list(newest.values()), job_document, read_jobs)
    add("job-versions.json", [j for j in jobs if j is not newest[j.key]], job_document, read_jobs)
    add("deployments.json", deployments, deployment_document, read_deployments)
    add(
        "allocations.json",
        list(change.allocations.values()),
        _stub_writer(change),
        lambda documents: [a for a, _ in read_allocations(documents, jobs, deployments)],
    )
    config = {"SchedulerConfig": scheduler_config(policy)}
    return files | {
        "scheduler-config.json": msgspec.json.encode(config) + b"\n",
        "totals.csv": totals(change).encode(),
        OURS: msgspec.json.encode(ours) + b"\n",
    }


def _stub_writer(change: Change) -> Callable[[Allocation], Document]:
    evicted = defaultdict(list)
    for allocation in change.allocations.values():
        evicted[allocation.evicted_by].append(allocation.id)

    def write(allocation: Allocation) -> Document:
        name = node.name if (node := change.nodes.get(allocation.node_id)) else ""
        return allocation_stub(allocation, name, task_states=False, evicted=evicted[allocation.id])

    return write


def _lost(value: Value, again: Value) -> Document:
    fields = msgspec.structs.asdict(value)
    return {name: field for name, field in fields.items() if field != getattr(again, name)}


def _digest(document: object) -> str:
    return hashlib.blake2b(
        msgspec.json.encode(document, order="sorted"), digest_size=12
    ).hexdigest()
