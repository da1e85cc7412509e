"""What a job's deployment allows at present, and what failing it would do."""

from schedweb.control import clock
from schedweb.control.models import Cluster
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import JobKey
from schedweb.engine import deployments, jobs


def job_is_scalable(cluster: Cluster, key: JobKey) -> bool:
    job = snapshot_of(cluster).jobs.get(key)
    return job is not None and not (job.is_system or job.stopped or blocks_scaling(cluster, key))


def blocks_scaling(cluster: Cluster, key: JobKey) -> bool:
    """Whether the job has a deployment under way that scaling must wait for."""
    return not jobs.can_scale(snapshot_of(cluster), key)


def promotable_groups(deployment: Deployment) -> list[str]:
    """Those that await promotion and whose canaries are all healthy."""
    return [
        name
        for name, group in deployment.groups.items()
        if group.awaits_promotion and group.healthy >= group.desired_canaries
    ]


def version_after_failure(cluster: Cluster, key: JobKey) -> int | None:
    """The version that auto_revert would go back to if the active deployment failed now."""
    snapshot = snapshot_of(cluster)
    stable = snapshot.stable_jobs.get(key)
    return stable.version if stable and deployments.fail(snapshot, key, clock.now()).jobs else None


def outdated_node_ids(cluster: Cluster, key: JobKey, group_name: str) -> set[str]:
    """The nodes on which a group runs only in a version that an update has yet to replace."""
    snapshot = snapshot_of(cluster)
    group = snapshot.job(key).group(group_name)
    live = [a for a in snapshot.allocations_of(key).values() if a.live and a.group == group_name]
    updated = {a.node_id for a in live if group and a.fingerprint == group.fingerprint}
    return {a.node_id for a in live} - updated
