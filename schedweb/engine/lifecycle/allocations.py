"""What machines report of allocations, and what operators do to single ones."""

from typing import Literal

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.domain.queue import Trigger
from schedweb.engine.lifecycle.disconnects import reconnect
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

Report = Literal["running", "failed", "complete"]

_RESTART_DELAY = 30.0  # so that work which exits as soon as it starts does not spin


def report(
    snapshot: Snapshot,
    key: JobKey,
    allocation_id: str,
    status: Report,
    now: float,
    healthy: bool | None = None,
) -> Change:
    """Running counts as healthy unless `healthy` says otherwise. What has ended stays ended."""
    before = snapshot.allocations_of(key).get(allocation_id)
    if before is None or before.ended:
        return Change()
    if status == "running" and before.status == "unknown":
        is_back = snapshot.node(before.node_id).status == "ready"
        return reconnect(snapshot, before) if is_back else Change()
    if status == "running":
        after = replace(before, status=status, healthy=healthy is not False)
        return Change.of(after) if after != before else Change()
    health = False if status == "failed" else before.healthy
    after = replace(before, status=status, healthy=health, ended_at=now, unknown_since=None)
    if before.live and status == "failed" and before.job_type in ("service", "batch"):
        return Change.of(after, Trigger(key, "alloc-failure", before.priority))
    if before.live and before.job_type in ("service", "system"):
        return _restart(snapshot, after, now)
    return Change.of(after)


def _restart(snapshot: Snapshot, ended: Allocation, now: float) -> Change:
    """Ask to replace one that should run for ever, and that no `reschedule` block covers.

    A deployment does not wait for the first that exits in a row.
    """
    deployment = snapshot.deployments.get(ended.job)
    is_urgent = deployment and deployment.active and ended.has_exited and not ended.follows_exit
    due_at = None if is_urgent else now + _RESTART_DELAY
    trigger = Trigger(ended.job, "alloc-stop", ended.priority, due_at)
    return Change.of(replace(ended, reschedule_at=due_at), trigger)


def stop(snapshot: Snapshot, key: JobKey, allocation_id: str) -> Change:
    """Stop one allocation, so that the scheduler replaces it."""
    allocation = live_allocation(snapshot, key, allocation_id)
    stopped = replace(allocation, desired="stop", reason="alloc was stopped by an operator")
    return Change.of(stopped, Trigger(key, "alloc-stop", allocation.priority))


def live_allocation(snapshot: Snapshot, key: JobKey, allocation_id: str) -> Allocation:
    allocation = snapshot.allocations_of(key).get(allocation_id)
    if allocation is None or not allocation.live:
        raise Refused(f"Allocation {allocation_id[:8]} is not running any more.")
    return allocation
