"""A `Change` into rows, in bulk, with no model instance made for any of them."""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from django.db.models import Model

from schedweb.control import models
from schedweb.control.store import sql
from schedweb.domain.errors import Refused
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

MAX_NAME_BYTES = 1024  # PostgreSQL cannot index much more

_encode = msgspec.json.Encoder().encode
_JOB = ("namespace", "job_id")


def as_json(value: object) -> str:
    return _encode(value).decode()


@dataclass(frozen=True, slots=True)
class Saver:
    """Stores one write's change, and stamps each row with that write's index."""

    cluster_id: int
    index: int
    now: float
    username: str
    before: Snapshot
    after: Snapshot

    def save(self, change: Change) -> None:
        self._removals(change)
        self._nodes(change)
        self._jobs(change)
        self._allocations(change)
        self._deployments(change)
        self._reservations(change)
        self._waiting(change)

    def _removals(self, change: Change) -> None:
        nodes = [(self.cluster_id, node_id) for node_id in change.removed_nodes]
        jobs = [(self.cluster_id, *key) for key in change.purged_jobs]
        waits = [
            (self.cluster_id, *key)
            for key, waiting in change.waiting.items()
            if waiting is None and key in self.before.waiting
        ]
        of_job = "WHERE cluster_id = %s AND namespace = %s AND job_id = %s"
        sql.execute_many("DELETE FROM control_node WHERE cluster_id = %s AND node_id = %s", nodes)
        sql.execute_many(f"DELETE FROM control_waiting {of_job}", waits)
        for table in ("control_job", "control_jobversion", "control_deployment"):
            sql.execute_many(f"DELETE FROM {table} {of_job}", jobs)
        gone = [
            *(("node", cluster_id, "", node_id) for cluster_id, node_id in nodes),
            *(("job", *job) for job in jobs),
            *(("waiting", *wait) for wait in waits),
        ]
        sql.upsert(
            models.Tombstone,
            [(*row, self.index, self.now) for row in gone],
            first=("kind", "cluster_id", "namespace", "name", "modify_index", "modified_at"),
        )

    def _nodes(self, change: Change) -> None:
        nodes = change.nodes.values()
        for node in nodes:
            _check_names(node.id, node.name, node.datacenter, node.pool, node.node_class)
        self._upsert(
            models.Node,
            (
                (n.id, n.name, n.datacenter, n.pool, n.node_class, n.status, n.state, as_json(n))
                for n in nodes
            ),
            key=("node_id",),
            always=("name", "datacenter", "pool", "node_class", "status", "state", "data"),
        )

    def _jobs(self, change: Change) -> None:
        versions = [change.jobs[at] for at in sorted(change.jobs)]
        for job in versions:
            _check_names(*job.key, job.name, *(group.name for group in job.groups))
        self._upsert(
            models.JobVersion,
            (
                (*j.key, j.version, self.username, j.stable, j.stopped, j.submitted_at, as_json(j))
                for j in versions
            ),
            key=(*_JOB, "version"),
            first=("submitted_by",),
            always=("stable", "stopped", "submitted_at", "data"),
        )
        self._upsert(
            models.Job,
            (
                (
                    *j.key,
                    j.name,
                    j.type,
                    j.priority,
                    j.version,
                    j.stopped,
                    j.parent_id,
                    j.submitted_at,
                )
                for j in versions
                if j.version == self.after.jobs[j.key].version
            ),
            key=_JOB,
            always=("name", "type", "priority", "version", "stopped", "parent_id", "submitted_at"),
        )

    def _allocations(self, change: Change) -> None:
        allocations = change.allocations.values()
        names = {id: self._node_name(id) for id in {a.node_id for a in allocations}}
        self._upsert(
            models.Allocation,
            (
                (a.id, *a.job, a.name, a.group, a.node_id, names[a.node_id])  # noqa: RUF005
                + (a.evaluation_id, a.version, a.desired, a.status, a.is_history, as_json(a))
                for a in allocations
            ),
            key=("allocation_id",),
            first=(*_JOB, "name", "group", "node_id", "node_name"),
            always=("evaluation_id", "version", "desired", "status", "is_history", "data"),
        )

    def _deployments(self, change: Change) -> None:
        self._upsert(
            models.Deployment,
            (
                (d.id, *d.job, d.version, d.created_at, d.status, as_json(d))
                for d in change.deployments.values()
            ),
            key=("deployment_id",),
            always=(*_JOB, "version", "created_at", "status", "data"),
        )

    def _reservations(self, change: Change) -> None:
        _check_names(*change.reservations)
        self._upsert(
            models.Reservation,
            (
                (r.name, r.phase, r.gang is not None, r.created_at, as_json(r))
                for r in change.reservations.values()
            ),
            key=("name",),
            always=("phase", "is_placeholder", "created_at", "data"),
        )

    def _waiting(self, change: Change) -> None:
        self._upsert(
            models.Waiting,
            (
                (*w.job, w.priority, w.since, w.evaluation_id, as_json(w))
                for w in change.waiting.values()
                if w is not None
            ),
            key=_JOB,
            always=("priority", "since", "evaluation_id", "data"),
        )

    def _upsert(
        self,
        model: type[Model],
        rows: Iterable[tuple[object, ...]],
        *,
        key: tuple[str, ...],
        first: tuple[str, ...] = (),
        always: tuple[str, ...],
    ) -> None:
        cluster_id, index, now, split = self.cluster_id, self.index, self.now, len(key)
        sql.upsert(
            model,
            [(cluster_id, *row[:split], index, *row[split:], index, now) for row in rows],
            key=("cluster_id", *key),
            first=("create_index", *first),
            always=(*always, "modify_index", "modified_at"),
        )

    def _node_name(self, node_id: str) -> str:
        node = self.after.nodes.get(node_id) or self.before.nodes.get(node_id)
        return node.name if node else node_id


def _check_names(*names: str) -> None:
    """Refuse on every database what one of them could not keep."""
    for name in names:
        if "\0" in name:
            raise Refused(f"The name {name[:80]!r} holds a NUL character.")
        if len(name.encode()) > MAX_NAME_BYTES:
            raise Refused(f"The name {name[:80]!r}... is longer than {MAX_NAME_BYTES:,} bytes.")
