"""Bringing stored jobs up to date with the mapping from their documents, once after an upgrade."""

import secrets

from schedweb.control.models import Cluster, JobVersion
from schedweb.control.store import database, job_texts
from schedweb.control.store.save import as_json
from schedweb.control.write.transaction import cluster_lock
from schedweb.jobspec import MAPPING_VERSION, derived_again


def derive_outdated_jobs() -> None:
    """Every kept version, in every cluster. It makes no version, event or evaluation."""
    outdated = JobVersion.objects.filter(mapping_version__lt=MAPPING_VERSION)
    for cluster in Cluster.objects.filter(pk__in=outdated.values("cluster_id")):
        for ids in database.chunks(outdated.filter(cluster=cluster).values_list("pk", flat=True)):
            with cluster_lock(cluster) as locked:
                _derive(locked, list(outdated.filter(pk__in=ids)))


def _derive(cluster: Cluster, rows: list[JobVersion]) -> None:
    changed = []
    for row in rows:
        if (job := derived_again(row.value)) != row.value:
            row.data = as_json(job_texts.without_text(job) if row.text_digest else job)
            changed.append(row)
    JobVersion.objects.bulk_update(changed, ["data"], batch_size=100)
    JobVersion.objects.filter(pk__in=[r.pk for r in rows]).update(mapping_version=MAPPING_VERSION)
    if changed:
        # The rows keep their indexes, which clients have seen, so every snapshot is read afresh.
        cluster.horizon = cluster.index = cluster.index + 1
        cluster.stamp = secrets.token_hex(8)
        cluster.save(update_fields=["index", "horizon", "stamp"])
