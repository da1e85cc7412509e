"""A decision in a sentence or two."""

from collections import Counter, defaultdict

from schedweb.engine.record.entries import GangRecord, GroupRecord, Record
from schedweb.explain.caveats import caveats_text
from schedweb.explain.funnel import Reason, coverage, reasons
from schedweb.explain.misses import holder_name, holders_in_the_way, kept_out
from schedweb.explain.quotas import displacement, quota_cause
from schedweb.explain.reading import failure_subject, node_name
from schedweb.explain.shortfall import shortfall_text
from schedweb.explain.volumes import VOLUME_WIDE_RULES, volume_cause
from schedweb.explain.words import count, group_name, job_name, listing, moment, sentence, sentences


def summary(record: Record) -> str:
    """Every group's sentence, those that fell short first, and then what was not checked."""
    if record.job.is_anonymous:
        return _anonymous(record.fits)
    return sentences(_outcome(record), caveats_text(record))


def _anonymous(fits: bool) -> str:
    """The verdicts on other namespaces' work would show what it asks for."""
    return "It finds a place." if fits else "It finds no place."


def _outcome(record: Record) -> str:
    name = job_name(record.job)
    if record.stopped:
        return _stopped(record, name, sum(group.updates.stop for group in record.groups))
    if record.gang:
        short = [group for group in record.groups if group.failure is not None]
        return sentences(
            f"{name}: {_gang_fit(record.gang)}",
            *(_gang_shortage(record, group) for group in short),
            _gang_wait(record, record.gang),
        )
    groups = sorted(record.groups, key=lambda group: group.fits)
    said = (sentences(group_summary(record, g), shortfall_text(g)) for g in groups)
    return sentences(*said) or f"{name}: nothing to place."


def group_summary(record: Record, group: GroupRecord, *, with_evictions: bool = True) -> str:
    name = group_name(record.job, group.name)
    if record.job.is_anonymous:
        return _anonymous(group.fits)
    evicted = _evicted(group) if with_evictions else ""
    if record.stopped:
        return _stopped(record, name, group.updates.stop)
    if record.job.is_reservation:
        return sentences(_held(record, group), _shortage(record, group))
    if not group.wanted and group.checks is None:
        return f"{name}: none wanted{_updates(group)}."
    rest = f"Its next part takes up {group.postponed:,} more." if group.postponed else ""
    if group.covered is not None:
        return sentences(f"{name}: {_covered(record, group)}", evicted, rest)
    placed = f"{name}: {group.placed:,} of {group.wanted:,} placed"
    if record.not_known and group.choices:
        placed = f"{name}: schedweb finds room for {group.placed:,} of {group.wanted:,}"
    if record.gang:
        return sentences(
            f"{placed}.", f"Of the gang, {_gang_fit(record.gang)}", _shortage(record, group)
        )
    doing = sentences(f"{placed}{_updates(group)}.", displacement(group))
    return sentences(doing, _shortage(record, group), evicted, rest)


def has_coverage(group: GroupRecord) -> bool:
    """Whether its checks say why each node lacks a system group: all of them have been tried."""
    return not group.postponed and not (group.shortfall and group.failure is None)


def gang_summary(record: Record, gang: GangRecord) -> str:
    holders = [_gang_holders(record, group) for group in record.groups]
    return sentences(_gang_fit(gang), *holders, _gang_wait(record, gang))


def _stopped(record: Record, name: str, stops: int) -> str:
    if record.gave_up:
        return f"{name}: its gang timed out, so nothing is placed until it is submitted again."
    ended = f"ending {count(stops, 'allocation')}" if stops else "with nothing left running"
    return f"{name}: stopped, {ended}."


def _updates(group: GroupRecord) -> str:
    """What happens besides new placements, which the count already tells."""
    updates = group.updates
    doing = {
        "starting {} canary" if updates.canary == 1 else "starting {} canaries": updates.canary,
        "replacing {}"
        + (f" in {group.steps:,} steps" if group.steps > 1 else ""): updates.destructive,
        "updating {} in place": updates.in_place,
        "moving {}": updates.migrate,
        "stopping {}": updates.stop,
    }
    parts = [words.format(f"{number:,}") for words, number in doing.items() if number]
    if parts:
        stuck = group.unplaced and not (group.choices or updates.in_place or updates.stop)
        return f", {'stuck ' if stuck else ''}{listing(parts)}"
    idle = not group.choices and group.failure is None and group.placed >= group.wanted
    return ", nothing to change" if idle and updates.ignore and not group.postponed else ""


def _shortage(record: Record, group: GroupRecord) -> str:
    """Indexes and versions that fail alike share their sentences."""
    subjects: dict[str, list[str]] = defaultdict(list)
    for each in (group, *group.other_failures):
        subjects[_failure(record, each)].append(failure_subject(each))
    said = (f"For {listing(of)}, {why}" if why and all(of) else why for why, of in subjects.items())
    return sentences(*said)


def _failure(record: Record, group: GroupRecord) -> str:
    if group.failure is None:
        return ""
    total = len(record.node_names)
    if not total:
        return "0/0 nodes are available: the cluster has no nodes."
    found = reasons(record, group, named=0)
    free = total - sum(reason.count for reason in found)
    names_volume = any(reason.rule in VOLUME_WIDE_RULES for reason in found)
    return sentences(
        f"{free:,}/{total:,} nodes are available: {_joined(found)}.",
        sentence(cause) if not names_volume and (cause := volume_cause(record, group)) else "",
        _over_quota(record, group),
        *(kept.text for kept in kept_out(record, group)[:2]),
    )


def _over_quota(record: Record, group: GroupRecord) -> str:
    return sentence(cause) if (cause := quota_cause(record, group)) else ""


def _joined(found: list[Reason]) -> str:
    return ", ".join(reason.text for reason in found)


def _evicted(group: GroupRecord) -> str:
    victims = sum(len(eviction.victims) for eviction in group.evictions)
    return f"Evicts {count(victims, 'allocation')} of lower priority." if victims else ""


def _held(record: Record, group: GroupRecord) -> str:
    if group.failure is not None and not group.placed:
        return ""
    held = f"{group.placed:,} of {group.wanted:,} held"
    if len(group.choices) != group.placed or not group.placed:
        return f"{held}."
    rows = dict.fromkeys(choice.row for choice in group.choices)
    return f"{held}, on {listing([node_name(record, row) for row in rows], limit=3)}."


def _covered(record: Record, group: GroupRecord) -> str:
    cover = coverage(record, group, named=0)
    if cover is None or not cover.total:
        return "not placed: the cluster has no nodes."
    if not has_coverage(group):
        where = f"{group.placed:,} of the {count(group.wanted, 'node')} that it should be on"
        return f"on {where}{_updates(group) if group.postponed else ''}."
    if not cover.missing:
        where = "the only node" if cover.total == 1 else f"all {cover.total:,} nodes"
        return f"on {where}{_updates(group)}."
    return sentences(
        f"on {cover.covered:,} of {count(cover.total, 'node')}{_updates(group)}.",
        f"Not on {cover.total - cover.covered:,}: {_joined(cover.missing)}.",
        _over_quota(record, group),
        f"An older version keeps running on {group.kept:,} of those." if group.kept else "",
        *(kept.text for kept in kept_out(record, group)[:2]),
    )


def _gang_fit(gang: GangRecord) -> str:
    return f"{gang.fit:,} of {gang.total:,} {'fits' if gang.fit == 1 else 'fit'}, so none starts."


def _gang_shortage(record: Record, group: GroupRecord) -> str:
    which = f"For {group.name}, " if len(record.groups) > 1 and not failure_subject(group) else ""
    return sentences(which + _shortage(record, group), _gang_holders(record, group))


def _gang_holders(record: Record, group: GroupRecord) -> str:
    """Who else has the room that the gang lacks, on the nodes that came closest."""
    holders = Counter(
        holder_name(holder.job, holder.group)
        for near in group.near_misses
        for holder in holders_in_the_way(group, near)
        if holder.job != record.job
    )
    names = [name for name, _ in holders.most_common()]
    return f"The rest is held by {listing(names, limit=3)}." if names else ""


def _gang_wait(record: Record, gang: GangRecord) -> str:
    if not gang.could_ever_fit:
        within = " within its quota" if any(group.over_quota for group in record.groups) else ""
        return f"It would not fit{within} even on an empty cluster, so it holds no room."
    if gang.behind and gang.behind.is_anonymous:
        return "It waits behind another namespace's gang, and holds no room yet."
    if gang.behind:
        return f"It waits behind the gang {job_name(gang.behind)}, and holds no room yet."
    if gang.placeholders:
        return f"It holds {count(gang.placeholders, 'placeholder')} until {moment(gang.deadline)}."
    return f"It gathers room until {moment(gang.deadline)}."
