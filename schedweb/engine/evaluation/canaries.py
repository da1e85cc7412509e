"""Canaries in a namespace whose quota has no room for them."""

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.engine.evaluation.reconcile.steps import Work
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.record.entries import HeldRollout
from schedweb.engine.state.namespace_usage import Usage, total


def within_quota(context: PlacementContext, work: Work, holders: list[Allocation]) -> list[Request]:
    """The group's requests, with the canaries that the quota refuses each displacing an older one.

    That is done only if all canaries then fit. The displaced come back if the canaries are not
    promoted.
    """
    canaries = _new_canaries(work.requests)
    if not canaries:
        return work.requests
    candidates = displaceable(work, holders, canaries)
    for number in range(len(candidates) + 1):
        if not _beyond_quota(context, len(canaries), candidates[:number]):
            displaced = {allocation.index: allocation for allocation in candidates[:number]}
            work.record.updates.destructive += number
            work.record.updates.ignore -= number
            return [
                replace(request, previous=displaced[request.index], displaces=True)
                if request.canary and request.index in displaced
                else request
                for request in work.requests
            ]
    # Any that do fit should be those that could displace none, or the rest would need more quota.
    lent = {allocation.index for allocation in candidates}
    return sorted(work.requests, key=lambda request: request.canary and request.index in lent)


def displaceable(work: Work, holders: list[Allocation], waiting: list[Request]) -> list[Allocation]:
    """The older allocations that may lend their quota to the canaries among those requests.

    At most `max_parallel` are out at once, and the last one stays. A blue/green rollout displaces
    none, since its point is that the older version stays whole.
    """
    rollout = work.rollout
    if rollout.policy.canary >= rollout.group.count:
        return []
    older = {a.index: a for a in holders if a.is_serving and rollout.is_outdated(a)}
    out = len(work.older_requests) + sum(not request.canary for request in work.requests)
    most = max(min(rollout.policy.max_parallel - out, len(older) - 1), 0)
    return [older[each.index] for each in _new_canaries(waiting) if each.index in older][:most]


def held_rollout(
    context: PlacementContext, work: Work, holders: list[Allocation], unplaced: list[Request]
) -> HeldRollout | None:
    """For the record, if the quota has refused the rollout's canaries or its next replacement."""
    record, deadline = work.record, work.rollout.policy.progress_deadline
    refused = (e.over_quota for e in (record, *record.other_failures) if e.older_version is None)
    if context.group.update is None or not any(refused):
        return None
    if canaries := sum(request.canary for request in unplaced):
        more = _beyond_quota(context, canaries, displaceable(work, holders, unplaced))
        return HeldRollout(deadline, canaries, more)
    return HeldRollout(deadline) if any(request.replaces for request in unplaced) else None


def _new_canaries(requests: list[Request]) -> list[Request]:
    return [each for each in requests if each.canary and (each.displaces or not each.previous)]


def _beyond_quota(
    context: PlacementContext, canaries: int, displaced: list[Allocation]
) -> dict[str, int]:
    """By how much they would go over each limit that they break."""
    quota = context.proposed.quota
    assert quota is not None
    freed = total(Usage.of(allocation.resources) for allocation in displaced)
    growth = Usage().plus(context.usage, canaries).plus(freed, -1)
    return {
        name: getattr(quota.used.plus(growth), name) - quota.quota.limits[name]
        for name, left in quota.left().items()
        if getattr(growth, name) > left
    }
