"""Raising the namespace's quota."""

from collections.abc import Iterator
from functools import partial

from schedweb.advice.fixes.candidates import Adjustment, CandidateFix, rules
from schedweb.advice.fixes.edits import ClusterChange
from schedweb.advice.fixes.trials import Trial
from schedweb.advice.what_if.changes import SetQuota
from schedweb.domain.job import MAX_AMOUNT
from schedweb.domain.namespace import RESOURCE_WORDS, resource_amount
from schedweb.domain.queue import QUOTA
from schedweb.engine import shares


def raise_quota(trial: Trial) -> Iterator[CandidateFix]:
    """Every limit is a candidate, since another may bind once the first is raised."""
    over = [(group, each) for group in trial.record.groups for each in group.over_quota]
    if not over:
        return
    snapshot, namespace = trial.fork.snapshot, over[0][1].namespace
    capacity, adjustments = shares.Shares(snapshot).capacity, []
    for resource, limit in snapshot.namespaces[namespace].quota.limits.items():
        short = [(group, each) for group, each in over if each.resource == resource]
        wanted = sum(group.unplaced * each.needed for group, each in short)
        guess = short[-1][1].used + wanted if short else limit + 1
        most = min(max(getattr(capacity, resource), guess) + wanted, MAX_AMOUNT)
        raised = partial(_raised, namespace, resource, limit)
        adjustments.append(Adjustment(limit, most, raised, guess))
    yield CandidateFix(adjustments, rules(QUOTA))


def _raised(namespace: str, resource: str, was: int, limit: int) -> ClusterChange:
    quota, more = f"{RESOURCE_WORDS[resource]} quota", resource_amount(resource, limit - was)
    return ClusterChange(
        kind="quota",
        words=f"raise the {quota} of {namespace} to {resource_amount(resource, limit)}",
        cost=f"Namespace {namespace} may take {more} more.",
        weight=0.5 * (limit - was) / limit,
        step=SetQuota(namespace=namespace, **{resource: limit}),  # type: ignore[arg-type]
    )
