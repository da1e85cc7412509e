"""Writing the journal's rows, and reading states back from them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from schedweb.control.models import Checkpoint
from schedweb.control.models.jobs import unpack_text
from schedweb.control.store import journal_format, sql
from schedweb.control.store.database import chunks
from schedweb.control.store.history import storable
from schedweb.control.store.journal_format import Packed
from schedweb.control.store.tables import WriteContext
from schedweb.domain.job import Job
from schedweb.engine import Change
from schedweb.jobspec import MAPPING_VERSION, derived_again

ENTRY_WEIGHT = 5  # opening an entry costs as much as reading this many values
RESTORE = "backup.restore"  # the action of the entry that a restore adds

_COLUMNS = ("cluster_id", "index", "stamp", "at", "weight", "mapping_version", "data")
_APPEND = """
    INSERT INTO control_journalentry (
        cluster_id, "index", stamp, at, weight, mapping_version, data,
        username, action, target, kinds, lost_since
    ) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
"""
_KEEP_TEXT = """
    INSERT INTO control_journaltext (cluster_id, digest, last_index, data) VALUES (%s, %s, %s, %s)
    ON CONFLICT (cluster_id, digest) DO UPDATE SET last_index = excluded.last_index
    WHERE excluded.last_index > control_journaltext.last_index
"""


class Position(NamedTuple):
    """A write that changed the cluster's state."""

    index: int  # type: ignore[assignment]
    stamp: str
    at: float


class Cause(NamedTuple):
    """What was asked for, in the audit trail's words."""

    action: str = ""
    target: str = ""
    lost_since: float | None = None  # what happened between then and this write was not seen


def append(
    write: WriteContext,
    stamp: str,
    change: Change,
    encoded: Mapping[str, Sequence[str]],
    cause: Cause,
) -> None:
    """Journal a write, in its transaction, unless it left the state as it was."""
    packed = journal_format.pack_change(change, write.before, encoded)
    if not packed.kinds and cause.lost_since is None:
        return
    position = Position(write.index, stamp, write.now)
    row = (write.cluster_id, *position, ENTRY_WEIGHT + packed.values, MAPPING_VERSION, packed.data)
    words = (write.username, cause.action, storable(cause.target), f" {' '.join(packed.kinds)} ")
    sql.execute(_APPEND, *row, *words, cause.lost_since)
    if packed.texts:
        _keep_texts(write.cluster_id, write.index, packed)


def save_checkpoint(cluster_id: int, position: Position, packed: Packed) -> None:
    """The caller holds the cluster's lock."""
    row = (cluster_id, *position, packed.values, MAPPING_VERSION, packed.data)
    sql.upsert(Checkpoint, [row], key=_COLUMNS[:2], always=_COLUMNS[2:])
    _keep_texts(cluster_id, position.index, packed)


def _keep_texts(cluster_id: int, index: int, packed: Packed) -> None:
    """A text that a write finds in the snapshot needs no mark: an entry or checkpoint that is kept
    for as long as this one has brought it there."""
    rows = [(cluster_id, digest, index, data) for digest, data in packed.texts.items()]
    sql.execute_many(_KEEP_TEXT, rows)


def load_change(cluster_id: int, since: int, until: int, *, with_checkpoint: bool) -> Change:
    """The entries after `since` as one change, which may begin with the checkpoint at `since`."""
    select = "SELECT mapping_version, data FROM {} WHERE cluster_id = %s AND {}"
    entries = select.format("control_journalentry", '"index" > %s AND "index" <= %s')
    change, oldest = Change(), MAPPING_VERSION
    for version, data in sql.stream(f'{entries} ORDER BY "index"', cluster_id, since, until):
        change.absorb(journal_format.unpack_change(data))
        oldest = min(oldest, version)
    if with_checkpoint:
        checkpoint = select.format("control_checkpoint", '"index" = %s')
        ((version, data),) = sql.fetch(checkpoint, cluster_id, since)
        later, change, oldest = change, journal_format.unpack_change(data), min(oldest, version)
        change.absorb(later)
    return with_whole_jobs(cluster_id, change, oldest)


def with_whole_jobs(cluster_id: int, change: Change, mapping_version: int) -> Change:
    whole = job_completer(cluster_id, change.jobs.values(), mapping_version)
    change.jobs = {key: whole(job) for key, job in change.jobs.items()}
    return change


def job_completer(
    cluster_id: int, jobs: Iterable[Job], mapping_version: int
) -> Callable[[Job], Job]:
    """A function that gives each of these jobs its text back, and today's mapping."""
    select = "SELECT digest, data FROM control_journaltext WHERE cluster_id = %s AND digest IN"
    texts = {
        digest: unpack_text(data)
        for some in chunks(journal_format.digests_of(jobs))
        for digest, data in sql.fetch(f"{select} ({sql.marks(some)})", cluster_id, *some)
    }

    def whole(job: Job) -> Job:
        job = journal_format.with_text(job, texts)
        return derived_again(job) if mapping_version < MAPPING_VERSION else job

    return whole
