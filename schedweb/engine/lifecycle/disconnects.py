"""Nodes that fall silent, and the allocations whose `disconnect` block says to wait for them.

Such an allocation is `unknown`: it keeps its room, since it may well be running. The reconciler
starts a replacement beside it, and when the node returns one of the two is stopped.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Disconnect, Group
from schedweb.domain.node import Node
from schedweb.domain.queue import Trigger
from schedweb.engine.evaluation.reconcile.rescheduling import next_reschedule
from schedweb.engine.evaluation.reconcile.steps import lost
from schedweb.engine.placement.volume_use import is_exclusive
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

SUPERSEDED = "alloc not needed now that its node has reconnected"


class Wait(NamedTuple):
    """Why an unknown allocation goes unreplaced."""

    cause: Literal["replace", "reschedule", "volume"]
    lost_after: float
    volume: str = ""


def await_or_lose(snapshot: Snapshot, node: Node, now: float) -> Change:
    """Put a node, with what becomes of the allocations that it has stopped reporting on.

    A disconnected node is down once none of them is awaited any more.
    """
    changed, deadlines = [], []
    is_silent = node.status in ("down", "disconnected")
    for allocation in snapshot.occupancy(node.id).allocations:
        if not is_silent and allocation.status != "unknown":
            continue
        policy = _policy(snapshot, allocation)
        since = now if allocation.unknown_since is None else allocation.unknown_since
        if policy and node.status != "down" and now < since + policy.lost_after:
            deadlines.append(since + policy.lost_after)
        elif policy is None or policy.replace:
            changed.append(lost(allocation, now))
            continue
        if allocation.unknown_since is None:
            changed.append(replace(allocation, status="unknown", unknown_since=now))
    node = replace(node, lost_at=min(deadlines, default=None))
    if is_silent and not deadlines:
        node = replace(node, status="down", drain=None)  # nothing is left to move
    return Change.of(node, *changed, *replacements(snapshot, changed))


def as_when_silent(snapshot: Snapshot, node: Node, now: float) -> Iterator[Allocation]:
    """For a what-if, whose clock stands still: the node's awaited allocations, with no delay."""
    for allocation in snapshot.occupancy(node.id).allocations:
        is_counted = allocation.job_type in ("service", "batch")
        if is_counted and allocation.status == "running" and _policy(snapshot, allocation):
            unknown = replace(allocation, status="unknown", unknown_since=now)
            yield replace(unknown, force_reschedule=not why_unreplaced(snapshot, unknown))


def why_unreplaced(snapshot: Snapshot, unknown: Allocation) -> Wait | None:
    """What keeps a replacement from running while the allocation is waited for."""
    group = _group(snapshot, unknown)
    if group is None or group.disconnect is None:
        return None
    lost_after = group.disconnect.lost_after
    if not group.disconnect.replace:
        return Wait("replace", lost_after)
    if next_reschedule(unknown, group.reschedule) is None:
        return Wait("reschedule", lost_after)
    # Nomad places a replacement, but refuses it the claim that the original still has.
    held = (each.source_for(unknown.index) for each in group.csi_volumes if is_exclusive(each))
    return next((Wait("volume", lost_after, volume) for volume in held), None)


def replacements(snapshot: Snapshot, gone: Iterable[Allocation]) -> list[Trigger]:
    """Evaluations for the jobs that still wanted those allocations."""
    keys = {a.job for a in gone if snapshot.allocations_of(a.job)[a.id].live}
    jobs = (snapshot.jobs[key] for key in sorted(keys) if key in snapshot.jobs)
    # A sysbatch job would start on every node that has joined since.
    return [Trigger(job.key, "node-update", job.priority) for job in jobs if job.type != "sysbatch"]


def reconnect(snapshot: Snapshot, original: Allocation) -> Change:
    """An unknown allocation runs after all. Keep either it or what has replaced it."""
    running = replace(original, status="running", unknown_since=None, reschedule_at=None)
    if not original.live:
        return Change.of(running)
    place, own = (original.group, original.index), snapshot.allocations_of(original.job).values()
    others = (a for a in own if a.is_current and a.id != original.id and not a.canary)
    other = next((a for a in others if original.next_id and (a.group, a.index) == place), None)
    change = Change.of(Trigger(original.job, "reconnect", original.priority))
    if other and other.live and _prefers_replacement(_policy(snapshot, original), original, other):
        change.put(_stopped(running))
    else:
        change.put(replace(running, next_id=""), *([_stopped(other)] if other else []))
    return change


def _group(snapshot: Snapshot, allocation: Allocation) -> Group | None:
    job = snapshot.job_version(allocation.job, allocation.version)
    return job.group(allocation.group) if job else None


def _policy(snapshot: Snapshot, allocation: Allocation) -> Disconnect | None:
    """Only what was running and wanted is waited for."""
    group = _group(snapshot, allocation)
    if group is None or group.disconnect is None:
        return None
    return group.disconnect if allocation.live and allocation.status != "pending" else None


def _prefers_replacement(
    policy: Disconnect | None, original: Allocation, replacement: Allocation
) -> bool:
    if replacement.status == "unknown":
        return False
    if replacement.version > original.version:
        return True
    strategy = policy.reconcile if policy else "keep_original"
    if strategy == "best_score":
        return replacement.status == "running" and replacement.score > original.score
    return strategy == "keep_replacement"


def _stopped(allocation: Allocation) -> Allocation:
    if allocation.live:
        allocation = replace(allocation, desired="stop", reason=SUPERSEDED)
    return replace(allocation, retired=True)
