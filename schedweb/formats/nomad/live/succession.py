"""Which allocation took the place of which.

Nomad's list never names a predecessor, and Nomad links nothing to an allocation that it evicted or
that a canary replaced. In each case the replacement takes the same name.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from schedweb.domain.allocation import ENDED
from schedweb.domain.job import JobKey
from schedweb.formats.nomad.live.reader import Entry


class AllocationEntry(Entry, kw_only=True):
    JobID: str
    NodeID: str
    Name: str = ""
    JobType: str = ""
    JobVersion: int = 0
    DesiredStatus: str = ""
    ClientStatus: str = ""
    NextAllocation: str | None = None
    FollowupEvalID: str | None = None
    CreateIndex: int = 0

    @property
    def job(self) -> JobKey:
        return JobKey(self.Namespace, self.JobID)

    @property
    def is_live(self) -> bool:
        return self.DesiredStatus == "run" and self.ClientStatus not in ENDED


def successors(entries: Iterable[AllocationEntry]) -> dict[str, str]:
    """For one job's allocations: the id of each one's replacement, by its own id."""
    found = {}
    namesakes: dict[tuple[str, str], list[AllocationEntry]] = defaultdict(list)
    for entry in entries:
        is_per_node = entry.JobType in ("system", "sysbatch")
        namesakes[entry.Name, entry.NodeID if is_per_node else ""].append(entry)
        if entry.NextAllocation:
            found[entry.ID] = entry.NextAllocation
    linked = set(found.values())
    for line in namesakes.values():
        for earlier, later in pairwise(sorted(line, key=lambda entry: entry.CreateIndex)):
            if later.ID not in linked and _gave_way(earlier, later):
                found.setdefault(earlier.ID, later.ID)
    return found


def _gave_way(earlier: AllocationEntry, later: AllocationEntry) -> bool:
    """One that was scaled away is not replaced by one that a later scaling adds."""
    if earlier.DesiredStatus == "run":
        return False
    if earlier.DesiredStatus == "evict" or earlier.ClientStatus == "lost":
        return True
    return later.JobVersion > earlier.JobVersion and later.CreateIndex <= earlier.ModifyIndex
