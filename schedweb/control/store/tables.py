"""Where each kind of state is stored. Saving, loading, forking and pruning loop over `TABLES`."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic

from django.db.models import Exists, OuterRef, Q

from schedweb.control import models
from schedweb.control.models.clusters import StampedRow
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.engine import Snapshot, kinds
from schedweb.jobspec import MAPPING_VERSION


@dataclass(frozen=True, slots=True)
class WriteContext:
    """The write that a row is part of."""

    cluster_id: int
    index: int
    now: float
    username: str
    before: Snapshot
    after: Snapshot


# A column's source: the dotted name of one of the value's attributes, or a function.
Source = str | Callable[[Any, WriteContext], object]


@dataclass(frozen=True, slots=True, eq=False)
class Table(Generic[kinds.V]):
    """One kind's rows. Each has the whole value as JSON in `data`, and copies in other columns."""

    kind: kinds.Kind[Any, kinds.V]
    model: type[StampedRow]
    # The columns of the kind's key, which with the cluster are unique. A kind that can be removed
    # has a name, or a namespace and a name.
    key: Mapping[str, Source]
    columns: Mapping[str, Source] = field(default_factory=dict)
    initial: Mapping[str, Source] = field(default_factory=dict)  # written only to a new row
    # The texts that users choose and the database may index, which are checked before saving.
    names: Callable[[kinds.V], Iterable[str]] | None = None
    live: str = "TRUE"  # SQL for the kind's `is_live`; a fork copies only these rows
    loaded: str = "TRUE"  # SQL for those live rows that a snapshot of {cluster} needs
    # Which rows may go, among those that were last written before the cutoff. By default, none.
    prunable: Callable[[models.Cluster, float], Q] | None = None

    @property
    def removal_columns(self) -> tuple[str, ...]:
        return tuple(_OWN_JOB if self.kind.job else self.key)

    @property
    def tombstone_kind(self) -> str:
        return "job" if self.kind.job else str(self.model._meta.model_name)

    def removal_row(self, key: Any) -> tuple[str, ...]:
        """The values of `removal_columns` for a key that a change removes."""
        return tuple(key) if len(self.removal_columns) > 1 else (key,)

    def removal_key(self, namespace: str, name: str) -> Hashable:
        """The key that a tombstone stands for."""
        return JobKey(namespace, name) if len(self.removal_columns) > 1 else name


def attributes(*names: str) -> dict[str, Source]:
    """Columns that are named as the value's attributes are."""
    return {name: name for name in names}


def of_same_job(cluster: models.Cluster) -> Q:
    return Q(cluster=cluster, namespace=OuterRef("namespace"), job_id=OuterRef("job_id"))


def _node_name(allocation: Allocation, write: WriteContext) -> str:
    node = write.after.nodes.get(allocation.node_id) or write.before.nodes.get(allocation.node_id)
    return node.name if node else allocation.node_id


def _superseded_versions(cluster: models.Cluster, cutoff: float) -> Q:
    """A version ages from when its successor was made, however old it was by then."""
    newer = models.JobVersion.objects.filter(
        of_same_job(cluster), version__gt=OuterRef("version"), submitted_at__lt=cutoff
    )
    # A stable version is what a rollout falls back on, until a newer one has become stable.
    newer_stable = newer.filter(stable=True, modified_at__lt=cutoff)
    in_use = models.Allocation.objects.filter(of_same_job(cluster), version=OuterRef("version"))
    return Q(Exists(newer_stable) | (Q(stable=False) & Exists(newer)), ~Exists(in_use))


def _superseded_deployments(cluster: models.Cluster, cutoff: float) -> Q:
    newer = models.Deployment.objects.filter(
        of_same_job(cluster), pk__gt=OuterRef("pk"), created_at__lt=cutoff
    )
    return Q(Exists(newer))


_OWN_JOB: dict[str, Source] = {"namespace": "namespace", "job_id": "id"}
_OF_JOB: dict[str, Source] = {"namespace": "job.namespace", "job_id": "job.id"}

NODES = Table(
    kinds.NODES,
    models.Node,
    key={"node_id": "id"},
    columns=attributes("name", "datacenter", "pool", "node_class", "status", "state"),
    names=lambda node: (node.id, node.name, node.datacenter, node.pool, node.node_class),
)
JOB_VERSIONS = Table(
    kinds.JOBS,
    models.JobVersion,
    key=_OWN_JOB | attributes("version"),
    columns=attributes("stable", "stopped", "submitted_at")
    | {"mapping_version": lambda job, write: MAPPING_VERSION},
    initial={"submitted_by": lambda job, write: write.username},
    names=lambda job: (*job.key, job.name, *(group.name for group in job.groups)),
    # Each job's newest version and newest stable one, and those that allocations run.
    loaded="""id IN (
        SELECT MAX(id) FROM control_jobversion WHERE cluster_id = {cluster:d}
        GROUP BY job_id, namespace, stable
    ) OR (namespace, job_id, version) IN (
        SELECT namespace, job_id, version FROM control_allocation
        WHERE cluster_id = {cluster:d} AND NOT is_history
    )""",
    prunable=_superseded_versions,
)
ALLOCATIONS = Table(
    kinds.ALLOCATIONS,
    models.Allocation,
    key={"allocation_id": "id"},
    columns=attributes("evaluation_id", "version", "desired", "status", "is_history"),
    initial=_OF_JOB | attributes("name", "group", "node_id") | {"node_name": _node_name},
    live="NOT is_history",
    prunable=lambda cluster, cutoff: Q(is_history=True),
)
DEPLOYMENTS = Table(
    kinds.DEPLOYMENTS,
    models.Deployment,
    key={"deployment_id": "id"},
    columns=_OF_JOB | attributes("version", "created_at", "status"),
    loaded="""id IN (
        SELECT MAX(id) FROM control_deployment WHERE cluster_id = {cluster:d}
        GROUP BY job_id, namespace
    )""",
    prunable=_superseded_deployments,
)
RESERVATIONS = Table(
    kinds.RESERVATIONS,
    models.Reservation,
    key=attributes("name"),
    columns=attributes("phase", "created_at")
    | {"is_placeholder": lambda reservation, write: reservation.gang is not None},
    names=lambda reservation: [reservation.name],
    live="phase IN ('pending', 'available')",
    prunable=lambda cluster, cutoff: Q(phase__in=("succeeded", "failed")),
)
WAITING = Table(
    kinds.WAITING,
    models.Waiting,
    key=_OF_JOB,
    columns=attributes("priority", "since", "evaluation_id"),
)
VOLUMES = Table(
    kinds.VOLUMES,
    models.Volume,
    key={"namespace": "namespace", "volume_id": "id"},
    columns=attributes("type", "source", "plugin"),
    names=lambda volume: (*volume.key, volume.name, volume.plugin),
)
NAMESPACES = Table(
    kinds.NAMESPACES, models.Namespace, key=attributes("name"), names=lambda each: [each.name]
)
POOLS = Table(kinds.POOLS, models.NodePool, key=attributes("name"), names=lambda pool: [pool.name])

# In the order of `KINDS`.
TABLES: tuple[Table[Any], ...] = (
    NODES,
    JOB_VERSIONS,
    ALLOCATIONS,
    DEPLOYMENTS,
    RESERVATIONS,
    WAITING,
    VOLUMES,
    NAMESPACES,
    POOLS,
)

# Each job's newest version again, without `data`, for lists to filter and sort on.
JOB_HEADINGS = Table(
    kinds.JOBS,
    models.Job,
    key=_OWN_JOB,
    columns=attributes(
        "name", "type", "priority", "version", "stopped", "parent_id", "submitted_at"
    ),
)
# The models whose rows keep the evaluation that explains them.
EXPLAINED_MODELS = [table.model for table in TABLES if hasattr(table.model, "evaluation_id")]
