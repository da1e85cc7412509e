"""A stored decision about one of the reader's own jobs, without the names of other work."""

from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.engine.evaluation.gangs import placeholders_name
from schedweb.engine.operations.anonymity.aliases import Aliases
from schedweb.engine.placement.rules import rule_of
from schedweb.engine.record.entries import (
    AllocationSummary,
    Check,
    GroupRecord,
    Holder,
    KeptOut,
    OverQuota,
    Record,
)


def anonymous_record(record: Record, aliases: Aliases) -> Record:
    gang = record.gang
    if gang and gang.behind:
        gang = replace(gang, behind=aliases.job(gang.behind))
    groups = [_group(group, record.job, aliases) for group in record.groups]
    return replace(record, groups=groups, gang=gang, stranded=record.stranded and {})


def _group(group: GroupRecord, own: JobKey, aliases: Aliases) -> GroupRecord:
    def resident(each: AllocationSummary) -> AllocationSummary:
        if not aliases.hides(each.job):
            return each
        id, name = aliases.of(each.allocation_id), aliases.of(each.group)
        return replace(each, allocation_id=id, job=aliases.job(each.job), group=name)

    def holder(each: Holder) -> Holder:
        is_own_gang = each.job == JobKey.of_reservation(placeholders_name(own))
        if is_own_gang or not aliases.hides(each.job):
            return each
        return replace(each, job=aliases.job(each.job), group=aliases.of(each.group))

    def kept_out(each: KeptOut) -> KeptOut:
        if each.gang and not aliases.hides(each.gang):
            return each
        gang = each.gang and aliases.job(each.gang)
        return replace(each, reservation=aliases.of(each.reservation), gang=gang)

    def over_quota(each: OverQuota) -> OverQuota:
        return replace(each, holders=[replace(h, job=aliases.job(h.job)) for h in each.holders])

    def checks(found: list[Check] | None) -> list[Check] | None:
        return found and [rule_of(check).anonymous(check) for check in found]

    return replace(
        group,
        checks=checks(group.checks),
        failure=checks(group.failure),
        reserved=list(map(kept_out, group.reserved)),
        kept_out=list(map(kept_out, group.kept_out)),
        over_quota=list(map(over_quota, group.over_quota)),
        near_misses=[replace(n, holders=list(map(holder, n.holders))) for n in group.near_misses],
        evictions=[
            replace(e, victims=list(map(resident, e.victims)), spared=list(map(resident, e.spared)))
            for e in group.evictions
        ],
        other_failures=[_group(other, own, aliases) for other in group.other_failures],
    )
