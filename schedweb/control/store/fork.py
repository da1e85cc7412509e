"""Copying one cluster's rows into another, inside the database."""

from collections.abc import Iterable

from django.db.models import Model

from schedweb.control import models
from schedweb.control.store import database, history, sql
from schedweb.control.store.tables import EXPLAINED_MODELS, JOB_HEADINGS, TABLES

# A job's last decision, or last failure, may be all that says why it has no allocation.
_EXPLAINS_THE_COPY = """evaluation_id IN (
    {linked}
    UNION SELECT evaluation_id FROM (
        SELECT evaluation_id, ROW_NUMBER() OVER (
            PARTITION BY namespace, job_id, decided_at IS NULL
            ORDER BY decided_at DESC, e.modify_index DESC, e.id DESC
        ) AS place
        FROM control_evaluation e JOIN control_job USING (cluster_id, namespace, job_id)
        WHERE cluster_id = {source:d} AND (decided_at IS NOT NULL OR status = 'failed')
    ) AS ranked WHERE place = 1
)"""
_IS_SHARED = "digest IN (SELECT text_digest FROM control_jobversion WHERE cluster_id = {fork:d})"
_IS_COPIED = """evaluation_id IN (
    SELECT evaluation_id FROM control_evaluation WHERE cluster_id = {fork:d}
)"""


def copy_explanations(past: models.Cluster, fork: models.Cluster, ids: Iterable[str]) -> None:
    """Take those evaluations and their records, if they are still as they were at that moment."""
    index = fork.index + 1  # of the write that brings their jobs
    for some in database.chunks(ids):
        unchanged = "cluster_id = %s AND status = 'complete' AND modified_at <= %s"
        sql.copy(
            models.Evaluation,
            f"{unchanged} AND evaluation_id IN ({sql.marks(some)})",
            *(past.pk, past.now, *some),
            cluster_id=fork.pk,
            create_index=index,
            modify_index=index,
        )
    copied = _IS_COPIED.format(fork=fork.pk)
    sql.copy(models.DecisionRecord, f"cluster_id = %s AND {copied}", past.pk, cluster_id=fork.pk)
    sql.copy(models.Blob, "cluster_id = %s", past.pk, cluster_id=fork.pk)


def copy_rows(source: models.Cluster, fork: models.Cluster) -> None:
    """Take the present state and the evaluations that explain it, but no other history."""
    linked = " UNION ".join(
        f"SELECT evaluation_id FROM {model._meta.db_table} WHERE cluster_id = {fork.pk:d}"
        for model in EXPLAINED_MODELS
    )
    explains = _EXPLAINS_THE_COPY.format(linked=linked, source=source.pk)
    copied = _IS_COPIED.format(fork=fork.pk)

    def copy(model: type[Model], condition: str = "TRUE", *values: str) -> None:
        sql.copy(model, f"cluster_id = %s AND {condition}", source.pk, *values, cluster_id=fork.pk)

    for table in (*TABLES, JOB_HEADINGS):
        copy(table.model, f"({table.live})")
    copy(models.JournalText, _IS_SHARED.format(fork=fork.pk))
    copy(models.Evaluation, f"(status IN ('pending', 'blocked') OR {explains})")
    for ids in database.chunks(history.evicting_evaluations(fork.pk)):
        copy(models.Evaluation, f"evaluation_id IN ({sql.marks(ids)}) AND NOT {copied}", *ids)
    copy(models.DecisionRecord, copied)
    copy(models.Blob)
    models.Node.objects.filter(cluster=fork).update(heartbeat_at=None, heartbeat_due=None)
