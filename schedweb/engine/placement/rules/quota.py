"""A namespace's allocations, holds and placeholders together stay within its quota."""

import heapq
from collections.abc import Iterator

import numpy as np

from schedweb.domain.job import JobKey
from schedweb.domain.namespace import RESOURCE_WORDS, resource_amount
from schedweb.domain.queue import QUOTA
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import Rule
from schedweb.engine.placement.rules.phrases import IS, Phrase
from schedweb.engine.record.entries import Check, OverQuota, QuotaHolder
from schedweb.engine.state import shares
from schedweb.engine.state.arrays import Rows
from schedweb.engine.state.namespace_usage import NOTHING, Usage, total
from schedweb.engine.state.snapshot import Snapshot

_MOST_HOLDERS = 5


class NamespaceQuota(Rule):
    """It is a filter and not a shortage, so nobody is evicted for work that it refuses."""

    name = QUOTA
    message_subject = ""
    wakes_when = "its namespace uses less, or its quota is raised"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        if (use := context.proposed.quota) is None:
            return
        credits = _credits(context)
        for resource, left in use.left().items():
            needed, amounts = getattr(context.usage, resource), np.full(len(context.nodes), left)
            for row, credit in (*credits.items(), *use.predecessors.items()):
                amounts[row] += getattr(credit, resource)
            charged = context.cpu_on(rows) if resource == "cpu" and context.cores else needed
            if np.any(charged):
                failed = amounts[rows] < charged
                # Cores differ in speed, so the need is that of the cheapest node that fails.
                each = np.broadcast_to(charged, failed.shape)
                needed = int((each[failed] if failed.any() else each).min(initial=np.max(charged)))
                yield Check(self.name, failed, resource, amounts=amounts[rows], needed=needed)

    def applies_to(self, context: PlacementContext) -> bool:
        return context.proposed.quota is not None

    def inputs_changed(self, job: JobKey, before: Snapshot, after: Snapshot) -> bool:
        return shares.quota_inputs_changed(shares.namespace_of(after, job), before, after)

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, f"within the {RESOURCE_WORDS[check.subject]} quota")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, f"ruled out by the {RESOURCE_WORDS[check.subject]} quota")

    def message(self, check: Check, row: int) -> str:
        quota = f"the namespace's {RESOURCE_WORDS[check.subject]} quota"
        return f"{quota} has {self.actual(check, row)} left; wanted {self.wanted(check)}"

    def wanted(self, check: Check) -> str:
        return resource_amount(check.subject, check.needed, self.units)

    def actual(self, check: Check, row: int) -> str:
        assert check.amounts is not None
        return resource_amount(check.subject, int(check.amounts[row]), self.units)

    def nomad_reason(self, check: Check, row: int) -> str:
        return f"quota: {check.subject} exhausted"


def over_quota(context: PlacementContext, checks: list[Check]) -> list[OverQuota]:
    """For a failure's record: each limit that no node gets past, and who has taken it up."""
    use = context.proposed.quota
    refusing = [check for check in checks if check.rule == QUOTA and check.failed.all()]
    if use is None or not refusing:
        return []
    used, freed = use.used, min(use.predecessors.values(), default=NOTHING)
    if (old := context.request.replaces) and not old.hold_id:  # released only for this attempt
        freed = Usage.of(old.resources)
        used = used.plus(freed)
    others = {key: amounts for key, amounts in use.holders().items() if key != context.job.key}
    held = others | {context.job.key: used.plus(total(others.values()), -1)}
    credits = [
        credit
        for row, credit in _credits(context).items()
        if not any(check.failed[row] for check in checks if check.rule != QUOTA)
    ]
    return [
        OverQuota(
            use.namespace,
            check.subject,
            limit=use.quota.limits[check.subject],
            used=getattr(used, check.subject),
            needed=check.needed,
            holders=_largest(held, check.subject),
            freed=getattr(freed, check.subject),
            reserved=max((getattr(each, check.subject) for each in credits), default=0),
            canaries=_canaries_on_trial(context) if context.is_older_version else 0,
        )
        for check in refusing
    ]


def _credits(context: PlacementContext) -> dict[int, Usage]:
    """By row: what the hold that it may use there has already been charged."""
    proposed = context.proposed
    assert proposed.quota is not None
    return {
        row: proposed.quota.credit(claim, proposed.occupancy(row).allocations)
        for row, claim in proposed.claims.items()
    }


def _canaries_on_trial(context: PlacementContext) -> int:
    proposed = context.proposed
    stored = proposed.snapshot.allocations_of(context.job.key).values()
    own = (proposed.change.allocations.get(each.id, each) for each in stored)
    return sum(a.canary and a.is_serving and a.group == context.group.name for a in own if a)


def _largest(held: dict[JobKey, Usage], resource: str) -> list[QuotaHolder]:
    amounts = ((-getattr(usage, resource), key) for key, usage in held.items())
    largest = heapq.nsmallest(_MOST_HOLDERS, amounts)
    return [QuotaHolder(key, -negated) for negated, key in largest if negated < 0]
