"""Waking only as much of a backlog as there is room for, in the order of the queue.

This serves the entries that are `in_line`: those that lack only room or quota, and cannot evict.
Room is set aside by an estimate for each that is woken. Once the last of those has been
evaluated the line is looked at again, so a wrong estimate delays the others and never strands them.

An entry that finds no room rules out all of its shape that are no smaller, in one step on columns.
So the cost grows with the number of shapes that wait, and not with the number of jobs.
"""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.domain.queue import FAIR_SHARE, Waiting
from schedweb.engine.lifecycle import turns
from schedweb.engine.lifecycle.room import MOST_AWAKE, Room
from schedweb.engine.lifecycle.waking import could_help, wake
from schedweb.engine.state.change import Change
from schedweb.engine.state.shares import enforced_quota, used_by
from schedweb.engine.state.snapshot import Snapshot


def advance(before: Snapshot, after: Snapshot, change: Change, *, has_opened: bool) -> Change:
    """`has_opened` says that the change may have made room on some node."""
    result = Change.of(*_misjudged(after, change))
    was_awake = any((old := before.waiting.get(key)) and old.is_awake for key in change.waiting)
    others_are_awake = any(key not in change.waiting for key in after.waiting_index.awake)
    is_last = was_awake and not others_are_awake
    if not (has_opened or is_last or _quota_opened(before, after)):
        return result
    # One that stopped only for the end of its turn may have another at once.
    just_tried = {
        key
        for key, entry in change.waiting.items()
        if not entry or entry.fruitless or entry.is_awake or FAIR_SHARE not in entry.blocked_by
    }
    choose = turns.deal if after.policy.shares_fairly else _oldest_first
    for entry in choose(after, just_tried):
        result.put(replace(entry, is_awake=True), wake(entry))
    return result


def _oldest_first(snapshot: Snapshot, just_tried: Collection[JobKey]) -> Iterator[Waiting]:
    room, index, awake = Room(snapshot), snapshot.waiting_index, 0
    for entry in room.in_order(index.awake, index.lines):
        if entry.job in just_tried:
            continue
        fitting = room.fitting(entry)
        if not entry.is_awake:
            if not fitting:
                continue
            yield entry
        for group, rows in fitting:
            room.set_aside(entry, group, rows, group.count)
        awake += 1
        if awake == MOST_AWAKE:
            break


def _quota_opened(before: Snapshot, after: Snapshot) -> bool:
    """Whether some quota has changed, or less of it is used. Work frees it once told to stop."""
    for name in before.namespaces:
        if quota := enforced_quota(before, name):
            pairs = zip(used_by(before, name), used_by(after, name), strict=True)
            if quota != enforced_quota(after, name) or any(now < was for was, now in pairs):
                return True
    return False


def _misjudged(snapshot: Snapshot, change: Change) -> Iterator[Waiting]:
    """Take out of the line what seems to fit and yet was not placed, as after a crash.

    Two such entries would otherwise wake each other for ever.
    """
    for entry in filter(None, change.waiting.values()):
        tried_in_vain = entry.in_line and entry.fruitless
        if tried_in_vain and could_help(snapshot, entry, snapshot.nodes.row, snapshot):
            groups = tuple(replace(group, shape="") for group in entry.groups)
            yield replace(entry, groups=groups, is_awake=False)
        elif entry.is_awake:
            yield replace(entry, is_awake=False)
