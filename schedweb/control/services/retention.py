"""Pruning what is old, so that storage levels off. Whatever is kept keeps its explanation."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from axes.models import AccessLog
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from schedweb.control import clock, models
from schedweb.control.access import NoSuchCluster
from schedweb.control.models import Cluster
from schedweb.control.outages import is_outage
from schedweb.control.selectors.jobs import job_summaries
from schedweb.control.services.alerts.pruning import prunable_alerts
from schedweb.control.services.journal import history_prune
from schedweb.control.store import database, history
from schedweb.control.store.tables import EXPLAINED_MODELS, TABLES, of_same_job
from schedweb.control.write.transaction import cluster_lock, cluster_write
from schedweb.domain.job import JobKey
from schedweb.engine import jobs

DAY = 24 * 3600

log = logging.getLogger(__name__)


def prune_everything() -> None:
    for cluster in Cluster.objects.all():
        try:
            with suppress(NoSuchCluster):  # deleted meanwhile
                cluster_prune(cluster)
        except Exception as error:
            if is_outage(error):
                raise
            log.exception("Pruning crashed.", extra={"cluster": cluster.name})
    now = clock.now()
    audited_since = max(now - settings.AUDIT_DAYS * DAY, 0)
    models.AuditEntry.objects.filter(at__lt=audited_since).delete()
    AccessLog.objects.filter(attempt_time__lt=datetime.fromtimestamp(audited_since, UTC)).delete()
    models.SignInLink.objects.filter(expires_at__lt=now).delete()
    SessionStore.clear_expired()


def cluster_prune(cluster: Cluster) -> int:
    """Return how many rows were deleted."""
    cutoff = clock.now() - cluster.retention_days * DAY
    if not cluster.is_mirror:
        _purge_finished_launches(cluster, cutoff)
    deleted = sum(_delete(cluster, rows) for rows in _prunable(cluster, cutoff))
    deleted += _delete_unused_blobs(cluster) + history_prune(cluster, cutoff)
    log.debug("Pruned %d rows.", deleted, extra={"cluster": cluster.name})
    return deleted


def _purge_finished_launches(cluster: Cluster, cutoff: float) -> None:
    """Periodic and dispatched children pile up by themselves. Jobs that people wrote stay."""
    recent = models.Allocation.objects.filter(of_same_job(cluster), modified_at__gte=cutoff)
    children = models.Job.objects.filter(cluster=cluster, modified_at__lt=cutoff).exclude(
        parent_id=""
    )
    keys = [
        JobKey(*key) for key in children.exclude(Exists(recent)).values_list("namespace", "job_id")
    ]
    for some in database.chunks(keys):
        with cluster_write(cluster, None) as write:
            for summary in job_summaries(write.cluster, some):
                if summary.status == "dead":
                    write.apply(jobs.purge(write.snapshot, summary.job.key))


def _prunable(cluster: Cluster, cutoff: float) -> Iterator[QuerySet[Any]]:
    """Rows that refer to others come first, so that both can be deleted in one pass."""
    old, same_job = Q(cluster=cluster, modified_at__lt=cutoff), of_same_job(cluster)
    for table in reversed(TABLES):
        if table.prunable:
            yield table.model._default_manager.filter(old, table.prunable(cluster, cutoff))
    yield models.Tombstone.objects.filter(old)
    yield models.Sweep.objects.filter(cluster=cluster, attended_at__lt=cutoff)
    yield from prunable_alerts(cluster, cutoff)
    yield models.Event.objects.filter(cluster=cluster, last_at__lt=cutoff)
    yield models.TimelineEntry.objects.filter(cluster=cluster, at__lt=cutoff, last_at__lt=cutoff)
    yield models.Sample.objects.filter(cluster=cluster, until__lt=cutoff)

    ended = models.Evaluation.objects.filter(old, status__in=("complete", "failed", "canceled"))
    linking: list[Any] = [*EXPLAINED_MODELS, models.Event, models.TimelineEntry]
    for model in linking:
        explained = model.objects.filter(cluster=cluster).values("evaluation_id").distinct()
        ended = ended.exclude(evaluation_id__in=explained)
    if evicting := set(ended.filter(evictions__gt=0).values_list("evaluation_id", flat=True)):
        ended = ended.exclude(evaluation_id__in=evicting & history.evicting_evaluations(cluster.pk))
    # A job keeps its last decision, which may be all that says why it has no allocation.
    later = models.Evaluation.objects.filter(
        same_job, decided_at__lt=cutoff, modify_index__gt=OuterRef("modify_index")
    )
    job = models.Job.objects.filter(same_job)
    yield ended.filter(Q(decided_at=None) | Exists(later) | ~Exists(job))

    owner = models.Evaluation.objects.filter(
        cluster=cluster, evaluation_id=OuterRef("evaluation_id")
    )
    yield models.DecisionRecord.objects.filter(~Exists(owner), cluster=cluster)


def _delete(cluster: Cluster, prunable: QuerySet[Any]) -> int:
    """Find them without the lock, then check each chunk again under it."""
    deleted, model = 0, prunable.model
    in_snapshots = model in (models.Tombstone, *(table.model for table in TABLES))
    for ids in database.chunks(prunable.values_list("pk", flat=True)):
        with cluster_lock(cluster) as row:
            rows = prunable.filter(pk__in=ids)
            if in_snapshots:
                row.horizon = max(
                    row.horizon, rows.aggregate(last=Max("modify_index"))["last"] or 0
                )
                row.save(update_fields=["horizon"])
            deleted += rows.delete()[0]
    return deleted


def _delete_unused_blobs(cluster: Cluster) -> int:
    if not _unused_blobs(cluster):
        return 0
    with cluster_lock(cluster):  # so that no new record starts to use a blob meanwhile
        blobs = models.Blob.objects.filter(cluster=cluster)
        return sum(
            blobs.filter(digest__in=some).delete()[0]
            for some in database.chunks(_unused_blobs(cluster))
        )


def _unused_blobs(cluster: Cluster) -> set[str]:
    stored = set(models.Blob.objects.filter(cluster=cluster).values_list("digest", flat=True))
    needs = models.DecisionRecord.objects.filter(cluster=cluster).values_list("digests", flat=True)
    return stored - {digest for digests in needs.distinct() for digest in digests.split()}
