"""The statements that every request, write or tick runs, such as those that find what is due.

They are SQL because the ORM takes about ten times the processor time for each: 300 µs against
30 µs on SQLite. Anything less frequent uses the ORM.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from schedweb.control.models import Allocation, Cluster, Evaluation, User
from schedweb.control.models.clusters import ClusterRow
from schedweb.control.models.users import bound_nodes
from schedweb.control.store import sql
from schedweb.control.store.database import chunks
from schedweb.control.store.history import storable
from schedweb.domain.errors import NotFound
from schedweb.domain.job import JobKey
from schedweb.domain.queue import FOLLOW_UP

R = TypeVar("R", bound=ClusterRow)

_USER_FIELDS = ("id", "username", "role", "is_active", "is_limited", "grant_data")
_TOKEN_WITH_USER = f"""
    SELECT t.id, t.role, t.expires_at, t.last_used_at, t.node_data, t.namespace_data,
        {", ".join(f"u.{name}" for name in _USER_FIELDS)}
    FROM control_token t JOIN control_user u ON u.id = t.user_id
    WHERE t.digest = %s AND t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > %s)
        AND u.is_active
"""

_IS_DUE = "status = 'pending' AND (due_at IS NULL OR due_at <= %s)"


def token_user(digest: str, now: float) -> tuple[User, float | None] | None:
    """The user of a valid token, with the token's limits set, and when it was last used."""
    for token_id, role, expires_at, last_used_at, node_data, namespaces, *fields in sql.fetch(
        _TOKEN_WITH_USER, digest, now
    ):
        user = User.from_db("default", _USER_FIELDS, fields)
        user.token_id, user.token_role, user.token_expires_at = token_id, role, expires_at
        user.token_nodes = bound_nodes(node_data)
        user.token_namespaces = tuple(namespaces.split())
        return user, last_used_at
    return None


def cluster_by_id(pk: int, *, lock: bool = False) -> Cluster | None:
    return sql.first(Cluster, "id = %s" + (sql.for_update() if lock else ""), pk)


def cluster_by_name(name: str) -> Cluster | None:
    return sql.first(Cluster, "name = %s", storable(name))


def default_cluster() -> Cluster | None:
    return sql.first(Cluster, "is_default")


def cluster_row(model: type[R], cluster: Cluster, **columns: str | int) -> R | None:
    """The cluster's row of this model that has these values."""
    condition = "cluster_id = %s" + "".join(f" AND {name} = %s" for name in columns)
    values = [storable(v) if isinstance(v, str) else v for v in columns.values()]
    if cluster.scope:
        return model.objects.filter(
            cluster=cluster, **dict(zip(columns, values, strict=True))
        ).first()
    if row := sql.first(model, condition, cluster.pk, *values):
        row.cluster = cluster
    return row


def pending_jobs(cluster_id: int) -> set[tuple[str, str]]:
    """The namespace and id of each job that has a pending evaluation, other than a late retry."""
    select = "SELECT namespace, job_id FROM control_evaluation"
    is_pending = """status = 'pending' AND cluster_id = %s AND "trigger" <> %s"""
    return set(sql.fetch(f"{select} WHERE {is_pending}", cluster_id, FOLLOW_UP))


def open_evaluations(cluster_id: int, job_ids: Iterable[str]) -> list[Evaluation]:
    """The pending and blocked evaluations of the jobs with these ids, in any namespace."""
    is_open = "status IN ('pending', 'blocked') AND cluster_id = %s AND job_id IN"
    return [
        row
        for ids in chunks(job_ids)
        for row in sql.find(Evaluation, f"{is_open} ({sql.marks(ids)})", cluster_id, *ids)
    ]


def evicted_allocations(cluster_id: int, node_ids: Iterable[str]) -> list[Allocation]:
    is_evicted = "desired = 'evict' AND cluster_id = %s AND node_id IN"
    return [
        row
        for ids in chunks(node_ids)
        for row in sql.find(Allocation, f"{is_evicted} ({sql.marks(ids)})", cluster_id, *ids)
    ]


def save_evaluations(evaluations: Sequence[Evaluation]) -> None:
    sql.save(evaluations, key=("cluster_id", "evaluation_id"))


def save_cluster_index(cluster: Cluster) -> None:
    """Store the columns that every write changes."""
    sql.execute(
        'UPDATE control_cluster SET "index" = %s, stamp = %s, due_at = %s, totals = %s'
        " WHERE id = %s",
        *(cluster.index, cluster.stamp, cluster.due_at, cluster.totals, cluster.pk),
    )


def node_watch(cluster_id: int, node_id: str) -> tuple[str, float | None]:
    """A node's status, and when its next heartbeat is due if it is watched."""
    select = "SELECT status, heartbeat_due FROM control_node WHERE cluster_id = %s AND node_id = %s"
    for status, due in sql.fetch(select, cluster_id, storable(node_id)):
        return status, due
    raise NotFound(f'There is no node with the id "{node_id}".')


def save_node_heartbeats(cluster_id: int, heard_at: Mapping[str, float], ttl: float | None) -> None:
    """No deadline moves back, since another server may have stored a later heartbeat."""
    dues = ((node_id, at, at + ttl if ttl else None) for node_id, at in heard_at.items())
    sql.execute_many(
        "UPDATE control_node SET heartbeat_at = %s,"
        " heartbeat_due = CASE WHEN heartbeat_due > %s THEN heartbeat_due ELSE %s END"
        " WHERE cluster_id = %s AND node_id = %s",
        [(at, due, due, cluster_id, node_id) for node_id, at, due in dues],
    )


def save_web_server(name: str, listening_since: float, heard_until: float) -> None:
    """A later `listening_since` stays: a server that has left may have set it."""
    sql.execute(
        "INSERT INTO control_webserver AS w (name, listening_since, heard_until)"
        " VALUES (%s, %s, %s) ON CONFLICT (name) DO UPDATE SET heard_until = excluded.heard_until,"
        " listening_since = CASE WHEN w.listening_since > excluded.listening_since"
        " THEN w.listening_since ELSE excluded.listening_since END",
        *(name, listening_since, heard_until),
    )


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
            OR c.heartbeat_ttl <= (
                SELECT MIN(heard_until) - MAX(listening_since) FROM control_webserver
            ) AND c.id IN (
                SELECT cluster_id FROM control_node WHERE heartbeat_due <= %s
                AND heartbeat_due <= (SELECT MIN(heard_until) FROM control_webserver)
            )
        ) ORDER BY id
        """,
        *(now, now, now, now),
    )
    return [cluster_id for (cluster_id,) in rows]
