"""Canaries in a namespace whose quota has no room for them."""

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.engine.evaluation.reconcile.steps import Work
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.state.namespace_usage import Usage, total


def within_quota(context: PlacementContext, work: Work, holders: list[Allocation]) -> list[Request]:
    """The group's requests, with the canaries that the quota refuses each displacing an older one.

    That is done only if all canaries then fit, no more than `max_parallel` are displaced, and one
    of the older version stays. The displaced come back if the canaries are not promoted.
    """
    quota, rollout, requests = context.proposed.quota, work.rollout, work.requests
    canaries = [request for request in requests if request.canary and not request.previous]
    if quota is None or not canaries:
        return requests
    older = {a.index: a for a in holders if a.is_serving and rollout.is_outdated(a)}
    candidates = [older[request.index] for request in canaries if request.index in older]
    may_lack = min(
        rollout.policy.max_parallel - (context.group.count - len(holders)), len(older) - 1
    )
    for number in range(min(may_lack, len(candidates)) + 1):
        freed = total(Usage.of(allocation.resources) for allocation in candidates[:number])
        growth = Usage().plus(context.usage, len(canaries)).plus(freed, -1)
        if all(getattr(growth, name) <= left for name, left in quota.left().items()):
            displaced = {allocation.index: allocation for allocation in candidates[:number]}
            work.record.updates.destructive += number
            work.record.updates.ignore -= number
            return [
                replace(request, previous=displaced[request.index], displaces=True)
                if request.canary and request.index in displaced
                else request
                for request in requests
            ]
    return requests
