"""A long document and source are stored once, for all the versions and children that have them.

The journal keeps every job's text by its digest, so a version's row names that one.
"""

from collections.abc import Iterable

from django.db.models import QuerySet
from msgspec.structs import replace

from schedweb.control.models import Cluster, JobVersion, JournalText
from schedweb.control.store import sql
from schedweb.control.store.journal_format import pack_text, text_digest
from schedweb.domain.job import Job

LONG_TEXT = 4096  # characters. A shorter one stays in its row, where reading it takes no query.


def share(cluster_id: int, index: int, jobs: Iterable[Job]) -> list[tuple[Job, str]]:
    """Store the long texts that are new. Return what each row holds: its job, and any digest."""
    rows, stored = [], {""}
    for job in jobs:
        digest = text_digest(job) if _length(job) >= LONG_TEXT else ""
        if digest not in stored and not _exists(cluster_id, digest):
            text = (cluster_id, digest, index, pack_text(job))
            sql.upsert(JournalText, [text], first=("cluster_id", "digest", "last_index", "data"))
        stored.add(digest)
        rows.append((without_text(job) if digest else job, digest))
    return rows


def without_text(job: Job) -> Job:
    return replace(job, document="", source=None)


def unshared(cluster: Cluster) -> QuerySet[JournalText]:
    """The texts that no version refers to."""
    shared = JobVersion.objects.filter(cluster=cluster).exclude(text_digest="")
    texts = JournalText.objects.filter(cluster=cluster)
    return texts.exclude(digest__in=shared.values("text_digest"))


def _exists(cluster_id: int, digest: str) -> bool:
    select = "SELECT 1 FROM control_journaltext WHERE cluster_id = %s AND digest = %s"
    return bool(sql.fetch(select, cluster_id, digest))


def _length(job: Job) -> int:
    source = job.source
    parts = (source.text, source.var_file, *source.files.values()) if source else ()
    return len(job.document) + sum(map(len, parts))
