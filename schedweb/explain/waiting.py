"""What waiting work is waiting for."""

from schedweb.domain.queue import QUOTA, Waiting
from schedweb.engine import rule_named
from schedweb.engine.record.entries import Record
from schedweb.explain.funnel import reasons
from schedweb.explain.words import job_name, listing, moment, sentence


def wakes_on(waiting: Waiting, record: Record | None = None) -> str:
    return sentence(wakes_when(waiting, record))


def wakes_when(waiting: Waiting, record: Record | None = None) -> str:
    """Complete "it is tried again when ...". With its last attempt's record, room is named."""
    changes = []
    if "room" in waiting.cures and (record or QUOTA not in waiting.blocked_by):
        changes += _room(record) if record else ["room is freed"]
    # What waits in line is not tried again merely because its reason has changed.
    blocked_by = () if record and waiting.in_line else waiting.blocked_by
    changes += [rule_named(name).wakes_when for name in blocked_by]
    if record and _waits_for_a_volume(record):
        changes.append("its volume is added or changes")
    if record and record.gang and record.gang.behind:
        ahead = "ahead of it" if record.gang.behind.is_anonymous else job_name(record.gang.behind)
        changes.append(f"the gang {ahead} stops waiting")
    changes.append("a node that suits it joins, changes or becomes ready")
    if waiting.gang_deadline is not None:
        changes.append(f"its gang times out at {moment(waiting.gang_deadline)}")
    return ", or ".join(dict.fromkeys(changes))


def _waits_for_a_volume(record: Record) -> bool:
    checks = (check for group in record.groups for check in group.failure or ())
    return any(
        check.rule in ("csi_volume", "csi_topology") and check.failed.any() for check in checks
    )


def _room(record: Record) -> list[str]:
    rules = dict.fromkeys(
        rule_named(reason.rule)
        for whole in record.groups
        for group in (whole, *whole.other_failures)
        if group.failure is not None
        for reason in reasons(record, group, named=0)
    )
    curable = [rule for rule in rules if "room" in rule.cures]
    freed = [rule.freed for rule in curable if rule.freed]
    changes = [f"{listing(freed, joint='or')} is freed"] if freed else []
    return changes + [rule.wakes_when for rule in curable if not rule.freed] or ["room is freed"]
