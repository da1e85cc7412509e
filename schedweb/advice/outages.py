"""Groups that would have nothing running for a while, whether or not they find a place again."""

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.engine import Snapshot

GroupKey = tuple[JobKey, str]


def serving(snapshot: Snapshot, key: GroupKey) -> list[Allocation]:
    """A group's allocations that are wanted and on a node that is heard from, less canaries."""
    job, group = key
    own = snapshot.allocations_of(job).values()
    return [a for a in own if a.group == group and a.is_serving and not a.canary]
