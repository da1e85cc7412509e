"""Writing a folder that reads back as the same cluster."""

import csv
import io
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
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
from schedweb.formats.nomad.allocation_documents import allocation_stub
from schedweb.formats.nomad.allocations import read_allocations
from schedweb.formats.nomad.deployments import deployment_document, read_deployments
from schedweb.formats.nomad.jobs import read_jobs
from schedweb.formats.nomad.node_documents import node_document
from schedweb.formats.nomad.nodes import nodes_from
from schedweb.formats.nomad.scheduler import scheduler_config
from schedweb.formats.nomad.wire import Document
from schedweb.formats.text import inert_cell
from schedweb.jobspec import MAPPING_VERSION, job_document


def write_folder(path: Path, contents: Contents, *, overwrite: bool = False) -> None:
    """Jobs may hold secrets, so only the owner can read the files."""
    try:
        if not overwrite and path.exists() and any(path.iterdir()):
            raise Refused(f"{path} is not empty. Name a new folder, or add --overwrite.")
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
    manifest = Manifest(FORMAT, MAPPING_VERSION, policy, contents.settings)
    files: dict[str, bytes] = {}

    def add(
        name: str,
        values: Sequence[kinds.V],
        write: Callable[[kinds.V], Document],
        read: Reader[kinds.V],
    ) -> None:
        encoded = [msgspec.json.encode(write(value)) for value in values]
        files[name] = b"[\n" + b",\n".join(encoded) + b"\n]\n"
        reread = read([msgspec.Raw(document) for document in encoded])
        for value, again, document in zip(values, reread, encoded, strict=True):
            if value != again:
                digest = digest_of(msgspec.json.decode(document))
                manifest.additions[digest] = _lost(value, again)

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
    lists = {kind.name: change.written(kind) for kind in MANIFEST_KINDS}
    return files | {
        "scheduler-config.json": msgspec.json.encode(config) + b"\n",
        "totals.csv": totals(change).encode(),
        MANIFEST: msgspec.json.encode(msgspec.structs.asdict(manifest) | lists) + b"\n",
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


def totals(change: Change) -> str:
    """For each node, the allocations that take room there and what they take, as CSV."""
    present = defaultdict(list)
    for allocation in change.allocations.values():
        if not allocation.ended:
            present[allocation.node_id].append(allocation.resources)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("node_id", "name", "allocations", "cpu_mhz", "memory_mb"))
    for node in sorted(change.nodes.values(), key=lambda node: node.name):
        held = present[node.id]
        cpu, memory = sum(one.cpu for one in held), sum(one.memory for one in held)
        writer.writerow((inert_cell(node.id), inert_cell(node.name), len(held), cpu, memory))
    return text.getvalue()
