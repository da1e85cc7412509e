"""What is due: in one cluster, in the order of service, and across all of them."""

from typing import NamedTuple

from schedweb.control.models import ProcessHeartbeat
from schedweb.control.store import sql
from schedweb.domain.job import JobKey

_IS_DUE = "status = 'pending' AND (due_at IS NULL OR due_at <= %s)"


class Due(NamedTuple):
    """A pending evaluation whose time has come."""

    evaluation_id: str
    key: JobKey
    priority: int
    asked_index: int  # of the last write that asked for it
    starts: int
    trigger: str


def due_evaluations(cluster_id: int, now: float, limit: int) -> list[Due]:
    """By priority, then age. Work that is backing off comes after all other work."""
    rows = sql.fetch(
        'SELECT evaluation_id, namespace, job_id, priority, modify_index, starts, "trigger"'
        f" FROM control_evaluation WHERE cluster_id = %s AND {_IS_DUE}"
        " ORDER BY COALESCE(backoff_until, 0) > %s, priority DESC, queued_at, id LIMIT %s",
        *(cluster_id, now, now, limit),
    )
    return [Due(id, JobKey(namespace, job_id), *rest) for id, namespace, job_id, *rest in rows]


def unattended_clusters(now: float, only: int | None = None) -> list[int]:
    """Those with an evaluation, a timer or a heartbeat that is due, and no worker on them."""
    rows = sql.fetch(
        f"""
        SELECT id FROM control_cluster c
        WHERE {"TRUE" if only is None else f"id = {only:d}"} AND lease_until <= %s AND (
            c.due_at <= %s
            OR EXISTS (SELECT 1 FROM control_evaluation WHERE cluster_id = c.id AND {_IS_DUE})
            OR c.heartbeat_ttl IS NOT NULL AND c.id IN (
                SELECT cluster_id FROM control_node WHERE heartbeat_due <= %s
                AND heartbeat_due <= (
                    SELECT at FROM control_processheartbeat WHERE id = {ProcessHeartbeat.WEB}
                )
            )
        ) ORDER BY id
        """,
        *(now, now, now, now),
    )
    return [cluster_id for (cluster_id,) in rows]
