"""Records, events and the audit trail."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from schedweb.control import clock
from schedweb.control.access import Actor
from schedweb.control.models import Allocation, AuditEntry, Blob, DecisionRecord
from schedweb.control.models.history import MAX_MESSAGE_BYTES
from schedweb.control.store import sql
from schedweb.control.store.database import chunks, consistent_read
from schedweb.engine import Aliases, Change, Labels, Snapshot, anonymous_record, archive
from schedweb.engine.record.entries import Record
from schedweb.explain.events import Event

_FOLD_EVENT = """
    INSERT INTO control_event (
        cluster_id, fingerprint, count, first_at, last_at, type, reason, object, message,
        namespace, job_id, node_id, allocation_id, reservation, evaluation_id
    ) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
    ON CONFLICT (cluster_id, fingerprint) DO UPDATE SET
        count = control_event.count + excluded.count,
        first_at = CASE WHEN excluded.first_at < control_event.first_at
            THEN excluded.first_at ELSE control_event.first_at END,
        last_at = CASE WHEN excluded.last_at > control_event.last_at
            THEN excluded.last_at ELSE control_event.last_at END,
        allocation_id = excluded.allocation_id, evaluation_id = excluded.evaluation_id
"""
_DETACH_EVENTS = """
    UPDATE control_event
    SET namespace = '', job_id = NULL, reservation = NULL, fingerprint = 'detached-' || id
    WHERE cluster_id = %s AND
"""
_EVENT_EVALUATION = """
    SELECT evaluation_id FROM control_event
    JOIN control_evaluation USING (cluster_id, evaluation_id)
    WHERE cluster_id = %s AND fingerprint = %s AND status = 'complete'
"""


def storable(text: str) -> str:
    """PostgreSQL keeps no NUL in text, and neither database keeps half a surrogate pair."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}").encode(errors="replace").decode()


def save_records(cluster_id: int, records: Mapping[str, archive.Packed]) -> None:
    """Store each evaluation's record, and those of their blobs that the cluster lacks."""
    blobs = {digest: data for packed in records.values() for digest, data in packed.blobs.items()}
    for (digest,) in _find_blobs("digest", cluster_id, blobs):
        del blobs[digest]
    sql.upsert(
        Blob,
        [(cluster_id, digest, data) for digest, data in blobs.items()],
        first=("cluster_id", "digest", "data"),
    )
    sql.upsert(
        DecisionRecord,
        [(cluster_id, id, " ".join(packed.blobs), packed.data) for id, packed in records.items()],
        key=("cluster_id", "evaluation_id"),
        always=("digests", "data"),
    )


def load_record(cluster_id: int, evaluation_id: str, aliases: Aliases | None) -> Record | None:
    return next((record for _, record in load_records(cluster_id, [evaluation_id], aliases)), None)


def load_records(
    cluster_id: int, evaluation_ids: Sequence[str], aliases: Aliases | None
) -> Iterator[tuple[str, Record]]:
    """Those still kept, by evaluation id, for a reader with those aliases. A page at most."""
    if not evaluation_ids:
        return
    with consistent_read():
        found = sql.fetch(
            "SELECT evaluation_id, digests, data FROM control_decisionrecord"
            f" WHERE cluster_id = %s AND evaluation_id IN ({sql.marks(evaluation_ids)})",
            cluster_id,
            *evaluation_ids,
        )
        needed = {digest for _, digests, _ in found for digest in digests.split()}
        blobs = dict(_find_blobs("digest, data", cluster_id, needed))
    opened: dict[str, Labels] = {}
    for evaluation_id, _, data in found:
        record = archive.unpack(data, blobs.__getitem__, opened)
        if aliases is None:
            yield evaluation_id, record
        elif not aliases.hides(record.job):
            yield evaluation_id, anonymous_record(record, aliases)


def evicting_evaluations(cluster_id: int) -> set[str]:
    """The ids of the evaluations that evicted the cluster's stored allocations."""
    victims = Allocation.objects.filter(cluster_id=cluster_id, desired="evict").only("data")
    return {row.value.evicted_in for row in victims.iterator()}


def _find_blobs(columns: str, cluster_id: int, digests: Iterable[str]) -> list[Any]:
    select = f"SELECT {columns} FROM control_blob WHERE cluster_id = %s AND digest IN"
    return [
        row
        for some in chunks(digests)
        for row in sql.fetch(f"{select} ({sql.marks(some)})", cluster_id, *some)
    ]


def save_events(cluster_id: int, events: Sequence[Event], now: float) -> None:
    repeats: dict[str, list[Event]] = defaultdict(list)
    for event in events:
        repeats[_fingerprint(event)].append(event)
    rows = []
    for fingerprint, same in repeats.items():
        times = [min(event.at or now, now) for event in same]  # Nomad's clock may be ahead
        folded = (len(same), min(times), max(times))
        rows.append((cluster_id, fingerprint, *folded, *_columns(same[-1])))
    sql.execute_many(_FOLD_EVENT, rows)


def event_evaluation(cluster_id: int, event: Event) -> str:
    """The completed evaluation that an earlier event with the same words links to, or ""."""
    found = sql.fetch(_EVENT_EVALUATION, cluster_id, _fingerprint(event))
    return str(found[0][0]) if found else ""


def detach_events(cluster_id: int, before: Snapshot, change: Change) -> None:
    """Keep a new job or reservation from inheriting the events of an earlier one of its name.

    They stay in the cluster's timeline, but no longer link to the name or fold with its repeats.
    """
    jobs = {key for key, _ in change.jobs if key not in before.jobs}
    names = [name for name in change.reservations if name not in before.reservations]
    sql.execute_many(
        f"{_DETACH_EVENTS} namespace = %s AND job_id = %s", [(cluster_id, *key) for key in jobs]
    )
    sql.execute_many(f"{_DETACH_EVENTS} reservation = %s", [(cluster_id, name) for name in names])


def _fingerprint(event: Event) -> str:
    text = storable("\n".join((event.object, event.reason, event.message)))
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def _columns(event: Event) -> tuple[str | None, ...]:
    message = storable(event.message).encode()[:MAX_MESSAGE_BYTES].decode(errors="ignore")
    namespace, job_id = event.job or ("", "")
    links = (job_id, event.node_id, event.allocation_id, event.reservation)
    words = (event.type, event.reason, event.object, message, namespace)
    return (*words, *(link or None for link in links), event.evaluation_id)


def audit(user: Actor, action: str, target: str, detail: str = "", cluster_name: str = "") -> None:
    username = user.username if user else ""
    sql.upsert(
        AuditEntry,
        [(clock.now(), username, cluster_name, action, storable(target), storable(detail))],
        first=("at", "username", "cluster_name", "action", "target", "detail"),
    )
