"""Whether to offer to scale a job."""

from schedweb.control.models import Cluster
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey
from schedweb.engine.lifecycle.jobs import can_scale


def job_is_scalable(cluster: Cluster, key: JobKey) -> bool:
    snapshot = snapshot_of(cluster)
    job = snapshot.jobs.get(key)
    return job is not None and not (job.is_system or job.stopped) and can_scale(snapshot, key)
