"""Adding to the timeline, as part of every write."""

import hashlib
from collections.abc import Sequence

from schedweb.control.models import Cluster
from schedweb.control.models.timeline import MANY_NODES
from schedweb.control.store import sql
from schedweb.control.store.history import storable
from schedweb.domain.job import JobKey
from schedweb.explain.events.event import capped
from schedweb.formats.timeline import Line

_ADD = f"""
    INSERT INTO control_timelineentry (
        cluster_id, "index", seen_at, username, "count", "at", last_at, "type", kind, "object",
        summary, subjects, likeness, spell, namespace, job_id, pool, node_id, node_ids,
        allocation_id, evaluation_id
    ) VALUES ({sql.marks(range(21))})
    ON CONFLICT (cluster_id, spell) WHERE spell IS NOT NULL DO UPDATE SET
        "count" = control_timelineentry."count" + 1, last_at = excluded.last_at
"""


def save_lines(cluster: Cluster, lines: Sequence[Line], username: str, now: float) -> None:
    sql.execute_many(
        _ADD, [(cluster.pk, cluster.index, now, username, 1, *_columns(one, now)) for one in lines]
    )


def _columns(line: Line, now: float) -> tuple[object, ...]:
    event = line.event
    at = min(event.at or now, now)  # Nomad's clock may be ahead
    name = event.object.partition("/")[2] or event.object
    words = (event.type, event.reason, storable(name), capped(storable(event.message)))
    folding = (event.subjects, _digest(line.likeness), line.spell and _digest(line.spell))
    key = JobKey.of_reservation(event.reservation) if event.reservation else event.job
    nodes: tuple[str | None, str] = (event.node_id or None, "")
    if event.node_ids:
        nodes = (MANY_NODES, "\n".join(("", *event.node_ids, "")))
    owner = key or (event.namespace, None)
    links = (*owner, line.pool, *nodes, event.allocation_id, event.evaluation_id)
    return (at, at, *words, *folding, *links)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=9).hexdigest()
