"""Quotas and fair share in words."""

from schedweb.domain.job import JobKey
from schedweb.domain.namespace import RESOURCE_WORDS, resource_amount
from schedweb.domain.queue import QUOTA
from schedweb.domain.units import Units
from schedweb.engine import shares
from schedweb.engine.record.entries import GroupRecord, OverQuota, Record
from schedweb.explain.reading import first_failures, judged_nodes
from schedweb.explain.words import count, listing, reservation_name

NAMED_HOLDERS = 3


def quota_cause(record: Record, group: GroupRecord, units: Units = Units.JOB_FILE) -> str:
    """A clause, if the quota turned down nodes that otherwise suit the group."""
    if not group.over_quota or group.failure is None:
        return ""
    dropped = zip(
        group.failure, first_failures(group.failure, judged_nodes(record, group)), strict=True
    )
    if not any(check.rule == QUOTA and nodes.any() for check, nodes in dropped):
        return ""
    return "; and ".join(_over(each, units) for each in group.over_quota)


def _over(over: OverQuota, units: Units) -> str:
    def amount(number: int) -> str:
        return resource_amount(over.resource, number, units)

    holders = over.holders[:NAMED_HOLDERS]
    holding = [f"{_holder(each.job)} holds {amount(each.amount)}" for each in holders]
    if holding and (rest := over.used - sum(each.amount for each in holders)) > 0:
        holding.append(f"the rest of its work {amount(rest)}")
    return (
        f"namespace {over.namespace} uses {amount(over.used)} of its"
        f" {RESOURCE_WORDS[over.resource]} quota of {amount(over.limit)}, and one more needs"
        f" {amount(over.needed)}{'; ' if holding else ''}{listing(holding)}"
    )


def _holder(key: JobKey) -> str:
    return reservation_name(key.id) if key.is_reservation else key.id


def standing_text(namespace: str, standing: shares.Standing) -> str:
    """`ml uses 61% of the GPUs, and is due 25%`."""
    resource = "GPUs" if standing.resource == "gpus" else standing.resource
    uses = f"{percentage(standing.share)} of the {resource}" if standing.share else "nothing"
    return f"{namespace} uses {uses}, and is due {percentage(standing.due)}"


def place_text(
    namespace: str, standing: shares.Standing, *, namespaces: int, jobs: int, tied: int
) -> str:
    """For a job with so many other namespaces and jobs of its own ahead, and namespaces level."""
    ahead = [count(namespaces, "other namespace")] if namespaces else []
    ahead += [f"{count(jobs, 'job')} of {namespace}"] if jobs else []
    place = [f"comes after {listing(ahead)}"] if ahead else []
    place += [f"takes turns with {count(tied, 'namespace')} of equal standing"] if tied else []
    said = ", and ".join(place) or "comes first"
    return f"{standing_text(namespace, standing)}. For freed room, it {said}."


def percentage(part: float) -> str:
    return "under 1%" if 0 < part < 0.01 else f"{part:.0%}"
