"""What the reconcilers of all job types do to allocations, and what they hand back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation, victim_class
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import Group, Job
from schedweb.engine.evaluation.rollout import Rollout
from schedweb.engine.placement.context import Request
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.record.entries import GroupRecord

NOT_NEEDED = "alloc not needed due to job update"
MIGRATING = "alloc is being migrated"
LOST = "alloc is lost since its node is down"


@dataclass
class Work:
    """One group's outcome, before any node is sought."""

    rollout: Rollout
    record: GroupRecord
    requests: list[Request] = field(default_factory=list)  # for the newest version
    older_requests: list[tuple[Job, Request]] = field(default_factory=list)  # while it is held
    # Replacements that follow `requests`, each step only if all before it found nodes.
    later_steps: list[list[Request]] = field(default_factory=list)
    in_place: list[Allocation] = field(default_factory=list)


def stop(
    proposed: ProposedUsage, allocation: Allocation, reason: str, *, replace_later: bool = False
) -> Allocation:
    """Stop wanting an allocation. Its room is free at once, for this decision only."""
    stopped = replace(allocation, retired=not replace_later)
    if allocation.live:
        proposed.release(allocation)
        stopped = replace(stopped, desired="stop", reason=reason)
    proposed.change.put(stopped)
    return stopped


def lost(allocation: Allocation, now: float) -> Allocation:
    """An allocation whose node is down or gone."""
    ended = replace(allocation, status="lost", ended_at=now, unknown_since=None)
    return replace(ended, desired="stop", reason=LOST) if allocation.live else ended


def current_allocations(proposed: ProposedUsage, now: float) -> dict[str, list[Allocation]]:
    """By group, those that run or are owed a replacement, lowest index first."""
    groups: dict[str, list[Allocation]] = {}
    own = proposed.snapshot.allocations_of(proposed.job.key).values()
    known, down = proposed.nodes.row, proposed.nodes.down_ids
    for allocation in sorted(own, key=attrgetter("index", "version", "created_at", "id")):
        is_awaited = allocation.live and allocation.status == "unknown"
        is_gone = allocation.node_id not in known or (allocation.node_id in down and not is_awaited)
        if is_gone and not allocation.ended:
            proposed.release(allocation)
            allocation = lost(allocation, now)
            proposed.change.put(allocation)
        if allocation.is_current or (proposed.job.stopped and allocation.live):
            groups.setdefault(allocation.group, []).append(allocation)
    return groups


def update_in_place(
    proposed: ProposedUsage,
    group: Group,
    allocations: Iterable[Allocation],
    deployment: Deployment | None,
) -> None:
    """Move allocations to the job's version. Under a deployment they must prove healthy again."""
    job = proposed.job
    for allocation in allocations:
        updated = replace(
            allocation,
            version=job.version,
            priority=job.priority,
            victim_class=victim_class(job, group, allocation.index),
        )
        if deployment and group.name in deployment.groups:
            updated = replace(updated, deployment_id=deployment.id, healthy=None, canary=False)
        proposed.change.put(updated)


def keep_sticky_volumes(proposed: ProposedUsage) -> None:
    """Let an index's last allocation keep its sticky volumes until the index is wanted again."""
    job, before = proposed.job, proposed.snapshot.allocations_of(proposed.job.key)
    sticky = {group.name for group in job.groups if any(v.sticky for v in group.volumes)}
    changed = proposed.change.allocations
    keepers = [
        changed.get(id, old)
        for id, old in before.items()
        if old.keeps_volumes or (old.group in sticky and old.is_current and id in changed)
    ]
    if not keepers or job.is_system:
        return
    after = {**before, **changed}.values()
    held = {(a.group, a.index) for a in after if a.job == job.key and a.is_current}
    for allocation in keepers:
        place = allocation.group, allocation.index
        keeps = allocation.retired and allocation.group in sticky and place not in held
        if keeps:
            held.add(place)
        if keeps != allocation.keeps_volumes:
            proposed.change.put(replace(allocation, keeps_volumes=keeps))
