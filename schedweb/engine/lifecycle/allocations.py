"""What machines report of allocations, and what operators do to single ones."""

from typing import Literal

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.domain.queue import Trigger
from schedweb.engine.change import Change
from schedweb.engine.ledger import Ledger
from schedweb.engine.occasion import Occasion
from schedweb.engine.placer import Placer
from schedweb.engine.reconcile.steps import MIGRATING
from schedweb.engine.record import GroupRecord
from schedweb.engine.rules import rule_of
from schedweb.engine.seeker import Request, Seeker
from schedweb.engine.snapshot import Snapshot

Report = Literal["running", "failed", "complete"]

_RESTART_DELAY = 30.0  # so that a service which exits as soon as it starts does not spin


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
    if status == "running":
        after = replace(before, status=status, healthy=healthy is not False)
        return Change.of(after) if after != before else Change()
    health = False if status == "failed" else before.healthy
    change = Change.of(replace(before, status=status, healthy=health, ended_at=now))
    if before.live and status == "failed" and before.job_type in ("service", "batch"):
        change.put(Trigger(key, "alloc-failure", before.priority))
    elif before.live and before.job_type == "service":
        change.put(Trigger(key, "alloc-stop", before.priority, due_at=now + _RESTART_DELAY))
    return change


def stop(snapshot: Snapshot, key: JobKey, allocation_id: str) -> Change:
    """Stop one allocation, so that the scheduler replaces it."""
    allocation = _live(snapshot, key, allocation_id)
    stopped = replace(allocation, desired="stop", reason="alloc was stopped by an operator")
    return Change.of(stopped, Trigger(key, "alloc-stop", allocation.priority))


def move(
    snapshot: Snapshot, key: JobKey, allocation_id: str, node_id: str, now: float, nonce: str
) -> Change:
    """Replace an allocation by one on a given node, if every rule allows it. Nobody is evicted."""
    old, job, node = _live(snapshot, key, allocation_id), snapshot.job(key), snapshot.node(node_id)
    group = job.group(old.group)
    if job.is_system or job.stopped or group is None or old.version != job.version:
        raise Refused(f"{old.name} cannot move: it is tied to its node, or is being replaced.")
    if node_id == old.node_id:
        raise Refused(f"{old.name} is on {node.name} already.")
    ledger, row = Ledger(snapshot, job), snapshot.nodes.row[node_id]
    ledger.release(old)
    seeker = Seeker(ledger, group)
    seeker.request = request = Request(old.index, old, old.canary, old.reschedules)
    placer = Placer(
        seeker, GroupRecord(group.name), Occasion(now, (old.id, nonce)), old.deployment_id
    )
    if failed := [check for check in placer.look() if check.failed[row]]:
        reasons = "; ".join(rule_of(check).message(check, row) for check in failed)
        raise Refused(f"{old.name} cannot move to {node.name}: {reasons}.")
    new = placer.place_on(row, request)
    assert new is not None
    change = ledger.finish()
    change.put(replace(new, choice=None), replace(change.allocations[old.id], reason=MIGRATING))
    return change


def _live(snapshot: Snapshot, key: JobKey, allocation_id: str) -> Allocation:
    allocation = snapshot.allocations_of(key).get(allocation_id)
    if allocation is None or not allocation.live:
        raise Refused(f"Allocation {allocation_id[:8]} is not running any more.")
    return allocation
