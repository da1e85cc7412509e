"""Copying one cluster's rows into another, inside the database."""

from schedweb.control import models
from schedweb.control.store import sql

_EXPLAINS_THE_COPY = """evaluation_id IN (
    SELECT evaluation_id FROM control_allocation WHERE cluster_id = {0:d}
    UNION SELECT evaluation_id FROM control_waiting WHERE cluster_id = {0:d}
    UNION SELECT evaluation_id FROM control_reservation WHERE cluster_id = {0:d}
)"""


def copy_rows(source: models.Cluster, fork: models.Cluster) -> None:
    """Take the present state and the evaluations that explain it, but no other history."""
    explains = _EXPLAINS_THE_COPY.format(fork.pk)
    for model, condition in (
        (models.Node, "TRUE"),
        (models.Job, "TRUE"),
        (models.JobVersion, "TRUE"),
        (models.Deployment, "TRUE"),
        (models.Allocation, "NOT is_history"),
        (models.Reservation, "phase IN ('pending', 'available')"),
        (models.Waiting, "TRUE"),
        (models.Evaluation, f"(status IN ('pending', 'blocked') OR {explains})"),
        (models.DecisionRecord, explains),
        (models.Blob, "TRUE"),
    ):
        sql.copy(model, f"cluster_id = %s AND {condition}", source.pk, cluster_id=fork.pk)
    models.Node.objects.filter(cluster=fork).update(heartbeat_at=None, heartbeat_due=None)
