"""The nodes that lacked only room, and what was using it."""

from collections import Counter

from schedweb.domain.job import ANONYMOUS, JobKey, is_alias
from schedweb.domain.units import Units
from schedweb.engine import rule_named, rule_of
from schedweb.engine.record.entries import GroupRecord, Holder, KeptOut, NearMiss, Record
from schedweb.explain.reading import blocker_name, node_id, node_name
from schedweb.explain.verdicts import Verdict, verdict_on
from schedweb.explain.words import (
    OutputValue,
    amounts,
    group_name,
    job_name,
    listing,
    moment,
    reservation_name,
    sentences,
)

NAMED_HOLDERS = 3
NOTABLE_SHARE = 0.1  # of what one allocation asks for


class Holding(OutputValue, frozen=True):
    """What one group's allocations, or one reservation's holds, take of a node."""

    job: str  # empty for a reservation
    namespace: str
    group: str
    reservation: str
    count: int
    priority: int
    holds: dict[str, int]
    text: str

    @property
    def is_anonymous(self) -> bool:
        return is_alias(self.namespace or self.reservation)


class Miss(OutputValue, frozen=True):
    node: str
    node_id: str
    shortfalls: list[Verdict]
    holders: list[Holding]  # of what is short, the largest first
    text: str

    @property
    def is_too_small(self) -> bool:
        """Whether it would lack some amount even if all who hold it left."""
        return any(
            sum(holder.holds.get(each.rule, 0) for holder in self.holders) < each.shortfall
            for each in self.shortfalls
            if each.shortfall and not rule_named(each.rule).counts_slots
        )


class KeptOutBy(OutputValue, frozen=True):
    reservation: str
    nodes: list[str]
    until: float | None
    gang: str  # the job whose placeholders these are
    text: str


def misses(record: Record, group: GroupRecord, units: Units = Units.JOB_FILE) -> list[Miss]:
    return [_miss(record, group, near, units) for near in group.near_misses]


def kept_out(record: Record, group: GroupRecord) -> list[KeptOutBy]:
    return [_kept_out_by(record, kept) for kept in group.kept_out]


def holder_name(key: JobKey, group: str) -> str:
    if key.is_reservation:
        return reservation_name(key.id)
    return "other namespaces" if key.is_anonymous else group_name(key, group)


def holders_in_the_way(group: GroupRecord, near: NearMiss) -> list[Holder]:
    """Those who have what a node lacks, most first. Small ones count only if all are small."""
    short, everyone = _short_rules(group, near), _others_as_one(near.holders)
    if any(rule_named(rule).counts_slots for rule in short):
        return everyone

    def share(holder: Holder) -> float:
        shares = (holder.holds.get(rule, 0) / max(group.demand.get(rule, 0), 1) for rule in short)
        return max(shares, default=0)

    holders = sorted(filter(share, everyone), key=share, reverse=True)
    return [holder for holder in holders if share(holder) >= NOTABLE_SHARE] or holders


def _others_as_one(holders: list[Holder]) -> list[Holder]:
    """It has the lowest of their priorities, which is the one that eviction must beat."""
    others = [each for each in holders if each.job.is_anonymous and not each.job.is_reservation]
    if not others:
        return holders
    holds = sum((Counter(each.holds) for each in others), Counter[str]())
    number, priority = sum(each.count for each in others), min(each.priority for each in others)
    together = Holder(JobKey(ANONYMOUS, ""), "", number, priority, dict(holds))
    return [together, *(each for each in holders if each not in others)]


def _short_rules(group: GroupRecord, near: NearMiss) -> list[str]:
    """The amounts that it lacks. Static ports are left out, as their message names the holder."""
    return [c.rule for c in group.failure or [] if c.failed[near.row] and c.amounts is not None]


def _miss(record: Record, group: GroupRecord, near: NearMiss, units: Units) -> Miss:
    name = node_name(record, near.row)
    checks = [check for check in group.failure or [] if check.failed[near.row]]
    failed = [verdict_on(check, near.row, units) for check in checks]
    short = _short_rules(group, near)
    holders = [_holding(holder, short, units) for holder in holders_in_the_way(group, near)]
    gaps = {
        v.rule: v.shortfall for v in failed if v.shortfall and not rule_named(v.rule).counts_slots
    }
    others = [rule_of(c, units).clause(c, near.row) for c in checks if c.rule not in gaps]
    text = sentences(
        f"{name} lacks {amounts(gaps, units)}." if gaps else "",
        ("Also, " if gaps else f"{name}: ") + f"{listing(others)}." if others else "",
        _in_the_way(holders, gaps),
    )
    return Miss(name, node_id(record, near.row), failed, holders, text)


def _in_the_way(holders: list[Holding], gaps: dict[str, int]) -> str:
    if not holders:
        return "It is too small even when empty." if gaps else ""
    names = listing([holder.text for holder in holders], limit=NAMED_HOLDERS)
    if any(sum(holder.holds.get(rule, 0) for holder in holders) < gaps[rule] for rule in gaps):
        return f"It would not fit even without {names}."
    return f"In use by {names}."


def _holding(holder: Holder, short: list[str], units: Units) -> Holding:
    key = holder.job
    name = holder_name(key, holder.group)
    if holder.count > 1 and not key.is_reservation:
        name = f"{holder.count:,} allocations of {name}"
    relevant = amounts({rule: holder.holds.get(rule, 0) for rule in short}, units)
    return Holding(
        job="" if key.is_reservation else key.id,
        namespace="" if key.is_reservation else key.namespace,
        group="" if key.is_reservation else holder.group,
        reservation=key.id if key.is_reservation else "",
        count=holder.count,
        priority=holder.priority,
        holds=holder.holds,
        text=f"{name} ({relevant})" if relevant else name,
    )


def _kept_out_by(record: Record, kept: KeptOut) -> KeptOutBy:
    names = [node_name(record, row) for row in kept.rows]
    gang, who = job_name(kept.gang) if kept.gang else "", blocker_name(kept)
    until = moment(kept.until) if kept.until is not None else "it is used or released"
    text = f"Kept out by {who}, which holds room on {listing(names, limit=2)} until {until}."
    return KeptOutBy(kept.reservation, names, kept.until, gang, text)
