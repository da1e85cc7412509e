"""What waiting work is waiting for."""

from schedweb.domain.queue import Waiting
from schedweb.engine.placement.rules import rule_of
from schedweb.engine.record.entries import Record
from schedweb.explain.funnel import reasons
from schedweb.explain.words import job_name, listing, moment, sentence

_FREED = {"cpu": "cpu", "memory": "memory", "disk": "disk", "ports": "a port"}
_FREED |= {"cores": "a core", "devices": "a device"}


def wakes_on(waiting: Waiting, record: Record | None = None) -> str:
    """The changes that get it another try. With its last attempt's record, they are named."""
    changes = []
    if "room" in waiting.cures:
        changes += _room(record) if record else ["room is freed"]
    if record and record.gang and record.gang.behind:
        changes.append(f"the gang {job_name(record.gang.behind)} stops waiting")
    changes.append("a node that suits it joins, changes or becomes ready")
    if waiting.gang_deadline is not None:
        changes.append(f"its gang times out at {moment(waiting.gang_deadline)}")
    return sentence(", or ".join(changes))


def _room(record: Record) -> list[str]:
    rules = dict.fromkeys(
        reason.rule
        for whole in record.groups
        for group in (whole, *whole.other_failures)
        if group.failure is not None
        for reason in reasons(record, group, named=0)
        if reason.step is not None and "room" in rule_of(group.failure[reason.step]).cures
    )
    freed = [_FREED[rule] for rule in rules if rule in _FREED]
    changes = [f"{listing(freed, joint='or')} is freed"] if freed else []
    if "max_allocs" in rules:
        changes.append("an allocation on a full node ends")
    if rules.keys() & {"distinct_hosts", "distinct_property"}:
        changes.append("one of its own allocations ends")
    return changes or ["room is freed"]
