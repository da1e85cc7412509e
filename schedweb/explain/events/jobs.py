"""Events of a job between its evaluations: timeouts, failures and rollouts."""

from collections import defaultdict
from collections.abc import Iterator

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import JobKey
from schedweb.engine import Change, Decision, Snapshot
from schedweb.explain.events.event import MAX_SINGLE_EVENTS, Event, EventType, about
from schedweb.explain.words import allocation_name, count, duration, job_name, listing

_ENDINGS = {"failed": "AllocationFailed", "lost": "AllocationLost"}
_OUTCOMES: dict[str, tuple[EventType, str, str]] = {
    "successful": ("Normal", "DeploymentSuccessful", "succeeded"),
    "failed": ("Warning", "DeploymentFailed", "failed"),
    "cancelled": ("Normal", "DeploymentCancelled", "was cancelled"),
    "paused": ("Normal", "DeploymentPaused", "was paused"),
    "running": ("Normal", "DeploymentResumed", "was resumed"),
}


def gang_timeouts(before: Snapshot, change: Change, decision: Decision | None) -> Iterator[Event]:
    """A gang that stops gathering other than by a decision has run out of time."""
    for job in change.jobs.values():
        old = before.jobs.get(job.key)
        if decision or not job.gang or not old or old.version != job.version:
            continue
        if old.gang_state == "gathering" != job.gang_state:
            then = "it has failed" if job.gang_state == "failed" else "it now takes what fits"
            waited = duration(job.gang.timeout)
            message = f"{job_name(job.key)}: the whole gang did not fit within {waited}, so {then}."
            yield about(job.key, "Warning", "GangTimedOut", message)


def allocation_endings(before: Snapshot, change: Change) -> Iterator[Event]:
    ended = [a for a in change.allocations.values() if a.status in _ENDINGS and _ran(before, a)]
    if len(ended) <= MAX_SINGLE_EVENTS:
        for each in ended:
            name = allocation_name(each.job, each.group, each.index)
            how = "failed on" if each.status == "failed" else "was lost with"
            message = f"{name} {how} {_node_name(before, each.node_id)}."
            reason = _ENDINGS[each.status]
            yield about(
                each.job, "Warning", reason, message, node_id=each.node_id, allocation_id=each.id
            )
        return
    node_ids: dict[tuple[JobKey, str], list[str]] = defaultdict(list)
    for each in ended:
        node_ids[each.job, each.status].append(each.node_id)
    for (key, status), ids in node_ids.items():
        nodes = listing([_node_name(before, id) for id in dict.fromkeys(ids)], limit=3)
        message = f"{job_name(key)}: {count(len(ids), 'allocation')} {status} on {nodes}."
        yield about(key, "Warning", _ENDINGS[status], message)


def deployment_outcomes(before: Snapshot, change: Change) -> Iterator[Event]:
    for new in change.deployments.values():
        old = before.deployments.get(new.job)
        if old and old.id != new.id:
            old = None
        subject = f"{job_name(new.job)}: the rollout of version {new.version}"
        if old and _awaits_promotion(old) and not _awaits_promotion(new):
            yield about(new.job, "Normal", "DeploymentPromoted", f"{subject} was promoted.")
        if new.status != (old.status if old else "running"):
            type, reason, happened = _OUTCOMES[new.status]
            why = f": {new.reason.removesuffix('.')}" if new.reason else ""
            yield about(new.job, type, reason, f"{subject} {happened}{why}.")


def _ran(before: Snapshot, allocation: Allocation) -> bool:
    old = before.allocations_of(allocation.job).get(allocation.id)
    return old is not None and not old.ended


def _node_name(before: Snapshot, node_id: str) -> str:
    node = before.nodes.get(node_id)
    return node.name if node else node_id


def _awaits_promotion(deployment: Deployment) -> bool:
    return any(progress.awaits_promotion for progress in deployment.groups.values())
