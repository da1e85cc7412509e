"""Reading a folder that schedweb or Nomad exported."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from schedweb.domain.policy import Policy
from schedweb.engine.state.change import Change
from schedweb.formats.folder.contents import FORMAT, OURS, Contents, Ours, Reader, V, digest_of
from schedweb.formats.nomad.allocations import read_allocations
from schedweb.formats.nomad.deployments import read_deployments
from schedweb.formats.nomad.jobs import read_jobs
from schedweb.formats.nomad.nodes import nodes_from
from schedweb.formats.nomad.scheduler import read_scheduler_config, scheduler_config
from schedweb.formats.nomad.wire import Document, in_words, split
from schedweb.formats.problems import Unreadable
from schedweb.formats.text import read_bytes, read_text

MAX_FILE_BYTES = 1_000_000_000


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
            self.ours = Ours(FORMAT) if data is None else _read_ours(data)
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
        digest = digest_of(msgspec.json.decode(document))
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


def _read_ours(data: bytes) -> Ours:
    document = msgspec.json.decode(read_text(data).text, type=Document)
    if (found := document.get("format")) != FORMAT:
        raise Unreadable(f"It is in format {found}, and this schedweb reads format {FORMAT}.")
    return msgspec.convert(document, Ours)
