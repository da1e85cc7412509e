"""Events of a job between its evaluations: timeouts, failures and rollouts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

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
    """A mirror's refresh reports its own, which include those that no snapshot held."""
    if before.policy.mode != "mirror":
        ended = [a for a in change.allocations.values() if a.status in _ENDINGS and _ran(before, a)]
        yield from endings(before, ended)


def endings(snapshot: Snapshot, allocations: Iterable[Allocation]) -> Iterator[Event]:
    """The failures and losses among allocations that had not ended before."""
    ended = [each for each in allocations if each.status in _ENDINGS]
    is_dated = snapshot.policy.mode == "mirror"
    if len(ended) <= MAX_SINGLE_EVENTS:
        for each in ended:
            name = allocation_name(each.job, each.group, each.index)
            how = "failed on" if each.status == "failed" else "was lost with"
            yield about(
                each.job,
                "Warning",
                _ENDINGS[each.status],
                f"{name} {how} {node_name(snapshot, each.node_id)}.",
                node_id=each.node_id,
                allocation_id=each.id,
                at=each.ended_at if is_dated else None,
            )
        return
    alike: dict[tuple[JobKey, str], list[Allocation]] = defaultdict(list)
    for each in ended:
        alike[each.job, each.status].append(each)
    for (key, status), own in alike.items():
        node_ids = dict.fromkeys(each.node_id for each in own)
        nodes = listing([node_name(snapshot, id) for id in node_ids], limit=3)
        message = f"{job_name(key)}: {count(len(own), 'allocation')} {status} on {nodes}."
        at = max(each.ended_at or 0 for each in own) if is_dated else None
        yield about(key, "Warning", _ENDINGS[status], message, at=at, subjects=len(own))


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


def node_name(snapshot: Snapshot, node_id: str) -> str:
    node = snapshot.nodes.get(node_id)
    return node.name if node else node_id


def _awaits_promotion(deployment: Deployment) -> bool:
    return any(progress.awaits_promotion for progress in deployment.groups.values())
