"""Applying a change with its immediate consequences. Every write goes through here."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.engine.lifecycle import (
    backlog,
    deployments,
    drains,
    handovers,
    openings,
    reservations,
    timers,
    turns,
    waking,
)
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot


class Applied(NamedTuple):
    """The snapshot after a change, and that change together with its effects."""

    snapshot: Snapshot
    change: Change
    due_at: float | None  # when `timers.tick` has something to do because of this change


def apply_with_effects(snapshot: Snapshot, change: Change, now: float) -> Applied:
    mode = (change.policy or snapshot.policy).mode
    if mode == "mirror" or not change:
        return Applied(snapshot.apply(change), change, None)

    whole, after = Change(), snapshot

    def take(step: Change) -> bool:
        nonlocal after
        if step:
            after = after.apply(step)
            whole.absorb(step)
        return bool(step)

    first = Change()
    first.absorb(change)
    if mode == "simulated":
        if snapshot.policy.mode != mode:
            everything = (a for own in snapshot.allocations.values() for a in own.values())
            first.allocations = {a.id: a for a in everything} | first.allocations
        first.put(*_simulated_reports(first.allocations.values(), now))
    take(first)

    if change.nodes or change.removed_nodes:
        take(reservations.leave_lost_nodes(after, change.nodes))
    keys = {a.job for a in whole.allocations.values()} | {d.job for d in whole.deployments.values()}
    for key in sorted(keys):
        while take(deployments.advance(after, key, now)):
            pass  # a promotion may be all that it needed to succeed
    keys |= {key for key, _ in whole.jobs}
    take(drains.advance(after, now, None if whole.nodes or whole.policy else keys))
    if snapshot.policy.mode == "reported":
        handed = handovers.advance(after, whole.allocations.values())
        if mode == "simulated":
            handed.put(*_simulated_reports(handed.allocations.values(), now))
        take(handed)
    whole.triggers += deployments.next_steps(snapshot, after, whole)
    whole.triggers += waking.system_jobs_concerned(snapshot, after, whole)
    whole.triggers += waking.system_jobs_relieved(snapshot, after, whole)
    if after.waiting:
        opened = openings.opened_by(snapshot, after, whole)
        whole.triggers += waking.woken(snapshot, after, whole, opened)
        whole.triggers += turns.with_new_victims(after, whole, opened)
        has_opened = bool(opened.changed or opened.freed or whole.reservations)
        take(backlog.advance(snapshot, after, whole, has_opened=has_opened))
    return Applied(after, whole, timers.first_timer(whole))


def _simulated_reports(allocations: Iterable[Allocation], now: float) -> list[Allocation]:
    """In a simulated cluster, what is wanted is healthy at once and what is not ends at once."""
    reports = []
    for allocation in allocations:
        if allocation.healthy is None and allocation.is_serving:
            reports.append(replace(allocation, status="running", healthy=True))
        elif allocation.desired != "run" and not allocation.ended:
            reports.append(replace(allocation, status="complete", ended_at=now))
    return reports
