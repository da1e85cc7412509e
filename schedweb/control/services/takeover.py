"""Giving a new cluster a state that comes without its queue: a folder's, or a past moment's."""

from schedweb.control.services.shortfalls import explain, store_explanations
from schedweb.control.write.transaction import Write
from schedweb.engine import Applied, Change, take_over, timers


def state_take_over(write: Write, change: Change) -> None:
    # These nodes and allocations are not new, so they are applied without their effects.
    snapshot = write.snapshot.apply(change)
    write.accept(Applied(snapshot, change, timers.next_due(snapshot)))
    in_motion = (a for a in change.allocations.values() if a.status == "pending" or not a.live)
    write.apply(Change.of(*(allocation for allocation in in_motion if not allocation.ended)))
    write.apply(take_over(write.snapshot, write.now))
    store_explanations(write, explain(write.cluster, write.snapshot), "import")
