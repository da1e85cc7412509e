"""Steering a job's rollout. With a `deployment_id`, each makes sure that it is still that one."""

from collections.abc import Sequence

from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.write.transaction import Operation, Outcome, perform
from schedweb.domain.errors import Conflict
from schedweb.domain.job import JobKey
from schedweb.engine import Change, Snapshot, deployments


def deployment_promote(
    *,
    cluster: Cluster,
    user: Actor,
    key: JobKey,
    groups: Sequence[str] | None = None,
    deployment_id: str = "",
) -> Outcome:
    promote = _only(key, deployment_id, lambda s, now: deployments.promote(s, key, groups))
    return perform(cluster, user, promote, "deployment.promote", key, ", ".join(groups or ()))


def deployment_fail(
    *, cluster: Cluster, user: Actor, key: JobKey, deployment_id: str = ""
) -> Outcome:
    fail = _only(key, deployment_id, lambda s, now: deployments.fail(s, key, now))
    return perform(cluster, user, fail, "deployment.fail", key)


def deployment_pause(
    *, cluster: Cluster, user: Actor, key: JobKey, paused: bool = True, deployment_id: str = ""
) -> Outcome:
    pause = _only(key, deployment_id, lambda s, now: deployments.pause(s, key, paused))
    return perform(cluster, user, pause, "deployment.pause" if paused else "deployment.resume", key)


def _only(key: JobKey, deployment_id: str, operation: Operation) -> Operation:
    def guarded(snapshot: Snapshot, now: float) -> Change:
        newest = snapshot.deployments.get(key)
        if deployment_id and newest and newest.id != deployment_id:
            raise Conflict(f"That deployment has ended; version {newest.version} has a newer one.")
        return operation(snapshot, now)

    return guarded
