"""Finishing moves. The old allocation runs on, with its `next_id` set, until the new one does."""

from collections.abc import Iterable

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.queue import Trigger
from schedweb.engine.evaluation.reconcile.steps import MIGRATING
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

CALLED_OFF = "alloc did not start, so the one that it was to replace stays"


def advance(snapshot: Snapshot, changed: Iterable[Allocation]) -> Change:
    """Stop the old one once its successor is healthy. If that never will be, keep the old one."""
    change = Change()
    for each in changed:
        if each.next_id and each.migrate and each.live:  # its node's drain cannot wait
            change.put(relieved(each))
        elif each.previous_id and (old := awaiting(snapshot, each)):
            if each.live and each.healthy:
                change.put(relieved(old))
            elif not each.live or each.healthy is False:
                change.absorb(_call_off(old, each))
    return change


def awaiting(snapshot: Snapshot, successor: Allocation) -> Allocation | None:
    """The allocation that runs until this one does, if there is one."""
    old = snapshot.allocations_of(successor.job).get(successor.previous_id)
    return old if old and old.is_serving and old.next_id == successor.id else None


def relieved(old: Allocation) -> Allocation:
    return replace(old, desired="stop", reason=MIGRATING)


def _call_off(old: Allocation, new: Allocation) -> Change:
    """The evaluation catches up on whatever the job wanted of the old one meanwhile."""
    if new.desired == "run":
        new = replace(new, desired="stop", reason=CALLED_OFF)
    restored = replace(old, next_id="")
    return Change.of(
        restored, replace(new, retired=True), Trigger(old.job, "alloc-stop", old.priority)
    )
