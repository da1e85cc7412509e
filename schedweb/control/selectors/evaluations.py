"""Evaluations and their records."""

from django.db.models import F, QuerySet

from schedweb.control.models import Allocation, Cluster, Evaluation
from schedweb.control.selectors.incarnations import current_evaluations
from schedweb.control.selectors.rows import row_get
from schedweb.control.store.database import chunks
from schedweb.control.store.history import load_record
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey
from schedweb.engine.record.entries import Record
from schedweb.explain.fates import Fate, fate_of


def evaluation_get(cluster: Cluster, evaluation_id: str) -> Evaluation:
    missing = f'There is no evaluation "{evaluation_id}".'
    return row_get(Evaluation, cluster, missing, evaluation_id=evaluation_id)


def evaluations_of(cluster: Cluster, key: JobKey | None = None) -> QuerySet[Evaluation]:
    """A job's or a reservation's, or the whole cluster's. Newest first."""
    found = Evaluation.objects.filter(cluster=cluster).order_by("-create_index", "-pk")
    if key is None:
        return found
    newest_first = (F("create_index") + 0).desc()  # or SQLite walks them all to spare a sort
    own = current_evaluations(found.filter(namespace=key.namespace, job_id=key.id))
    return own.order_by(newest_first, "-pk")


def evaluation_latest(cluster: Cluster, key: JobKey) -> Evaluation | None:
    """The last one that was decided."""
    decided = evaluations_of(cluster, key).filter(decided_at__isnull=False)
    if cluster.past:
        decided = decided.filter(decided_at__lte=cluster.past.at)
    return decided.order_by("-decided_at", "-modify_index", "-pk").first()


def evaluation_record(evaluation: Evaluation) -> Record | None:
    """What it decided. Waiting work that has not been tried again has the attempt that left it."""
    if evaluation.decided_at is not None:
        return load_record(evaluation.cluster_id, evaluation.evaluation_id, evaluation.aliases)
    if evaluation.status == "blocked" and evaluation.previous_id:
        return load_record(evaluation.cluster_id, evaluation.previous_id, evaluation.aliases)
    return None


def record_get(cluster: Cluster, evaluation_id: str) -> Record | None:
    """For the id in an allocation, an event or waiting work. None if there is no such record."""
    return load_record(cluster.pk, evaluation_id, cluster.aliases) if evaluation_id else None


def record_fates(cluster: Cluster, record: Record) -> dict[str, Fate]:
    """Where each of the record's victims is today."""
    evictions = (eviction for group in record.groups for eviction in group.evictions)
    return victim_fates(cluster, [v.allocation_id for e in evictions for v in e.victims])


def victim_fates(cluster: Cluster, ids: list[str]) -> dict[str, Fate]:
    victims = _allocations(cluster, ids)
    if not victims:
        return {}
    heirs = _allocations(cluster, [v.value.next_id for v in victims.values() if v.value.next_id])
    snapshot = snapshot_of(cluster)
    return {
        id: fate_of(
            snapshot, row.value, heir.value if (heir := heirs.get(row.value.next_id)) else None
        )
        for id, row in victims.items()
    }


def evaluation_is_outdated(cluster: Cluster, evaluation: Evaluation) -> bool:
    """Whether the cluster has been written to since the evaluation was."""
    has_record = evaluation.decided_at is not None or evaluation.status == "blocked"
    return has_record and cluster.index > evaluation.modify_index


def _allocations(cluster: Cluster, ids: list[str]) -> dict[str, Allocation]:
    own = Allocation.objects.filter(cluster=cluster)
    rows = (row for some in chunks(ids) for row in own.filter(allocation_id__in=some))
    return {row.allocation_id: row for row in rows}
