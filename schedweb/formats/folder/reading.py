"""Reading a folder that schedweb or Nomad exported."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import GenericAlias

import msgspec
from msgspec.structs import replace

from schedweb.domain.policy import Policy
from schedweb.domain.value import Value
from schedweb.engine import Change, kinds
from schedweb.formats.folder.contents import (
    FORMAT,
    MANIFEST,
    MANIFEST_KINDS,
    Contents,
    Manifest,
    Reader,
    digest_of,
)
from schedweb.formats.nomad.allocations import read_allocations
from schedweb.formats.nomad.deployments import read_deployments
from schedweb.formats.nomad.jobs import read_jobs
from schedweb.formats.nomad.nodes import nodes_from
from schedweb.formats.nomad.scheduler import read_scheduler_config, scheduler_config
from schedweb.formats.nomad.volumes import volumes_from
from schedweb.formats.nomad.wire import Document, in_words, split
from schedweb.formats.problems import Unreadable
from schedweb.formats.text import read_bytes, read_text
from schedweb.jobspec import MAPPING_VERSION, derived_again

MAX_FILE_BYTES = 1_000_000_000

_Lists = msgspec.defstruct(
    "_Lists", [(kind.name, GenericAlias(list, kind.type), []) for kind in MANIFEST_KINDS]
)


def read_folder(path: Path) -> Contents:
    """Only nodes.json is needed. Raises Unreadable, naming the file."""
    if not (path / "nodes.json").is_file():
        raise Unreadable(f"{path} has no nodes.json, so it is not an exported cluster.")
    folder = _FolderReader(path)
    nodes = folder.values("nodes.json", nodes_from)
    jobs = folder.values("job-versions.json", read_jobs) + folder.values("jobs.json", read_jobs)
    if folder.manifest.additions and folder.manifest.mapping_version < MAPPING_VERSION:
        jobs = [derived_again(job) for job in jobs]
    deployments = folder.values("deployments.json", read_deployments)
    deployments.sort(key=lambda deployment: deployment.created_at)
    allocations = folder.values(
        "allocations.json", lambda docs: [a for a, _ in read_allocations(docs, jobs, deployments)]
    )
    change = Change.of(*nodes, *jobs, *deployments, *allocations, *folder.listed)
    change.put(*folder.values("volumes.json", volumes_from))
    change.policy = folder.policy()
    if (path / "volumes.json").exists():
        change.policy = replace(change.policy, volumes="read")
    return Contents(change, folder.manifest.settings, tuple(folder.notes()))


class _FolderReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._file(MANIFEST) as data:
            self.manifest, self.listed = _read_manifest(data)
        self._unused = set(self.manifest.additions)

    def values(self, name: str, read: Reader[kinds.V]) -> list[kinds.V]:
        with self._file(name) as data:
            documents = [] if data is None else split(data)
            values = read(documents)
        if not self.manifest.additions:
            return values
        with self._file(MANIFEST, read=False):
            return [
                self._with_additions(value, doc)
                for value, doc in zip(values, documents, strict=True)
            ]

    def _with_additions(self, value: kinds.V, document: msgspec.Raw) -> kinds.V:
        digest = digest_of(msgspec.json.decode(document))
        if digest not in self.manifest.additions:
            return value
        self._unused.discard(digest)
        fields = msgspec.to_builtins(value) | self.manifest.additions[digest]
        return msgspec.convert(fields, type(value))

    def policy(self) -> Policy:
        with self._file("scheduler-config.json") as data:
            ours = self.manifest.policy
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
                f"What {MANIFEST} adds to them, such as a job's source, was left out."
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


def _read_manifest(data: bytes | None) -> tuple[Manifest, list[Value]]:
    """The manifest, and the values that it lists."""
    if data is None:
        return Manifest(FORMAT), []
    document = msgspec.json.decode(read_text(data).text, type=Document)
    if (found := document.get("format")) != FORMAT:
        raise Unreadable(f"It is in format {found}, and this schedweb reads format {FORMAT}.")
    lists = msgspec.structs.astuple(msgspec.convert(document, _Lists))
    return msgspec.convert(document, Manifest), [value for each in lists for value in each]
