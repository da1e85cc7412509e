"""The bytes of journal entries and checkpoints: JSON under Zstandard, with a part for each kind.

A job is stored without its source, and with a digest in place of its document. The digest names
a text that holds both.
"""

import hashlib
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import zstandard
from msgspec import Raw
from msgspec.structs import replace

from schedweb.control.models.jobs import Text
from schedweb.control.store.tables import TABLES
from schedweb.domain.job import Job, JobKey, Source
from schedweb.domain.policy import Policy
from schedweb.engine import Change, Snapshot, kinds

POLICY = "policy"  # the name of its part, beside those of the kinds

V = TypeVar("V", Raw, Sequence[object])

_NONE: Any = Raw(b"[]")
_TABLES = {table.kind.name: table for table in TABLES}
_encode = msgspec.json.Encoder().encode


class Difference(NamedTuple):
    """One value's change. A new version of a job has the version before it as `before`."""

    kind: str  # the name of one of `KINDS`, or POLICY
    before: Any  # None if it is new, or had become history
    after: Any  # None if it was removed


class Part(msgspec.Struct, Generic[V], omit_defaults=True):
    """What changed of one kind.

    Its lists are read as `Raw`, and decoded only when they are needed. They are written in one
    pass, since the new memory for each copy of a large change costs more than compressing it.
    """

    after: V = _NONE
    before: V = _NONE  # in the same order, or empty if all are new
    removed: list[tuple[str, str]] = []  # the namespace, or "", and the name
    gone: V = _NONE  # the values that were removed


class Packed(NamedTuple):
    data: bytes
    kinds: list[str]
    values: int
    texts: dict[str, bytes]  # by digest: those that the journal may lack


_decode_parts = msgspec.json.Decoder(dict[str, Part[Raw]]).decode


def pack_change(change: Change, before: Snapshot, encoded: Mapping[str, Sequence[str]]) -> Packed:
    """`encoded` has, by the kind's name, the JSON that was made of `change.written(kind)`."""
    parts: dict[str, Part[Sequence[object]]] = {}
    texts, total = {}, 0
    if change.policy:
        parts[POLICY] = Part([change.policy], [before.policy])
    for table in TABLES:
        kind = table.kind
        if not change.touches(kind):
            continue
        new = change.written(kind)
        old = [counterpart(before, kind, value) for value in new]
        held = getattr(before, kind.name)
        gone = {key: value for key in change.removed(kind) if (value := held.get(key))}
        if not (new or gone):
            continue  # most decisions end a wait that never began
        part = parts[kind.name] = Part()
        total += len(new) + len(gone)
        if kind is kinds.JOBS:
            relatives = (
                before.jobs.get(JobKey(job.namespace, id))
                for job in new
                for id in (job.id, job.parent_id)
            )
            texts = _texts([*new, *filter(None, old)], stored=filter(None, relatives))
            old = [job and _stripped(job) for job in old]
            gone = {key: _stripped(job) for key, job in gone.items()}
            part.after = list(map(_stripped, new))
        else:
            part.after = list(map(Raw, encoded[kind.name]))
        if any(old):
            part.before = old
        if gone:
            part.removed = [("", *table.removal_row(key))[-2:] for key in gone]  # type: ignore[misc]
            part.gone = list(gone.values())
    return Packed(_compressed(_encode(parts)) if parts else b"", list(parts), total, texts)


def pack_snapshot(snapshot: Snapshot) -> Packed:
    whole, total = whole_change(snapshot), 0
    parts: dict[str, Part[Sequence[object]]] = {POLICY: Part([snapshot.policy])}
    for kind in kinds.KINDS:
        values = whole.written(kind)
        total += len(values)
        parts[kind.name] = Part(list(map(_stripped, values)) if kind is kinds.JOBS else values)
    return Packed(_compressed(_encode(parts)), list(parts), total, _texts(whole.jobs.values()))


def whole_change(snapshot: Snapshot) -> Change:
    """The change that makes this snapshot of an empty one."""
    change = Change(policy=snapshot.policy)
    for kind in kinds.KINDS:
        setattr(change, kind.name, {kind.key(value): value for value in snapshot.values(kind)})
    older = (job for own in snapshot.older_versions.values() for job in own.values())
    for job in (*snapshot.stable_jobs.values(), *older):
        change.jobs.setdefault((job.key, job.version), job)
    return change


def counterpart(snapshot: Snapshot, kind: kinds.Kind[Any, Any], value: Any) -> Any:
    """What the snapshot has in that value's place, or None."""
    if kind is kinds.ALLOCATIONS:
        return snapshot.allocations_of(value.job).get(value.id)
    if kind is kinds.JOBS:
        return snapshot.job_version(value.key, value.version) or snapshot.jobs.get(value.key)
    if kind.job:
        newest = getattr(snapshot, kind.name).get(kind.job(value))
        return newest if newest and kind.key(newest) == kind.key(value) else None
    return snapshot.get(kind, kind.key(value))


def unpack_change(data: bytes) -> Change:
    """Its jobs are still without their texts."""
    change = Change()
    for name, part in _parts(data).items():
        if name == POLICY:
            (change.policy,) = _values(name, part.after)
            continue
        table = _TABLES[name]
        for namespace, key in part.removed:
            change.remove(table.kind, table.removal_key(namespace, key))
        values = _values(name, part.after)
        getattr(change, name).update(zip(map(table.kind.key, values), values, strict=True))
    return change


def unpack_differences(data: bytes, of_kind: str | None = None) -> list[Difference]:
    """Removals first within each kind. Its jobs are still without their texts."""
    found = []
    for name, part in _parts(data).items():
        if of_kind not in (None, name):
            continue
        gone, after = _values(name, part.gone), _values(name, part.after)
        before = _values(name, part.before) or [None] * len(after)
        found += [Difference(name, value, None) for value in gone]
        pairs = zip(before, after, strict=True)
        found += [Difference(name, old, new) for old, new in pairs if old != new]
    return found


def digests_of(jobs: Iterable[Job]) -> set[str]:
    return {job.document for job in jobs if job.document}


def with_text(job: Job, texts: Mapping[str, Text]) -> Job:
    if not job.document:
        return job
    document, source = texts[job.document]
    return replace(job, document=document, source=source)


def _stripped(job: Job) -> Job:
    return replace(job, document=text_digest(job), source=None)


def _texts(jobs: Iterable[Job], stored: Iterable[Job] = ()) -> dict[str, bytes]:
    """The packed texts of `jobs` by digest, less those that a job in `stored` has too."""
    lacking = {text_digest(job): job for job in jobs}
    for digest in ("", *map(text_digest, stored)):
        lacking.pop(digest, None)
    return {digest: pack_text(job) for digest, job in lacking.items()}


def pack_text(job: Job) -> bytes:
    return _compressed(_text(job))


def _text(job: Job) -> bytes:
    return _encode((job.document, job.source))


def text_digest(job: Job) -> str:
    if not (job.document or job.source):
        return ""
    last = _last_digest(job.document)
    source, digest = last[0]
    if not digest or source != job.source:
        digest = hashlib.blake2b(_text(job), digest_size=16).hexdigest()
        last[0] = job.source, digest
    return digest


@lru_cache(maxsize=64)  # versions and children often share a text, which is then hashed once
def _last_digest(document: str) -> list[tuple[Source | None, str]]:
    return [(None, "")]


class _Thread(threading.local):
    """Making a compressor costs as much as using it, and threads cannot share one."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)


_thread = _Thread()


def _compressed(plain: bytes) -> bytes:
    return _thread.compressor.compress(plain)


def _parts(data: bytes) -> dict[str, Part[Raw]]:
    return _decode_parts(zstandard.decompress(data)) if data else {}


def _values(name: str, raw: Raw) -> list[Any]:
    return _decoder(name).decode(raw)


@cache
def _decoder(name: str) -> msgspec.json.Decoder[list[Any]]:
    value: Any = Policy if name == POLICY else _TABLES[name].kind.type
    return msgspec.json.Decoder(list[value | None])
