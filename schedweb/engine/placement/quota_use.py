"""How much of its namespace's quota a decision has left, as it places and stops work."""

from collections.abc import Iterable

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.namespace import Quota
from schedweb.domain.reservation import Hold
from schedweb.engine.state import shares
from schedweb.engine.state.namespace_usage import NOTHING, Usage, unused
from schedweb.engine.state.occupancy import Held
from schedweb.engine.state.snapshot import Snapshot


class QuotaUse:
    """`ProposedUsage` tells it of each change to a node. Holds count even while they are lifted."""

    def __init__(self, snapshot: Snapshot, namespace: str, quota: Quota) -> None:
        self.namespace, self.quota, self._snapshot = namespace, quota, snapshot
        self.used = shares.used_by(snapshot, namespace)
        # Over a lowered quota it may still replace what it stops, or it could never shrink.
        self._ceilings = {
            name: max(limit, getattr(self.used, name)) for name, limit in quota.limits.items()
        }
        self._own = {
            name: each.gang or each.key
            for name, each in snapshot.reservations.items()
            if each.namespace == namespace
        }
        self._held: dict[str, Usage] = {}  # by hold, where it differs from the snapshot's
        self._growth: dict[JobKey, Usage] = {}  # of each holder, since the snapshot
        self._ended_holds: set[str] = set()
        self.predecessors: dict[int, Usage] = {}  # by row: what a replacement there would free

    @classmethod
    def if_limited(cls, snapshot: Snapshot, namespace: str) -> "QuotaUse | None":
        quota = shares.enforced_quota(snapshot, namespace)
        return cls(snapshot, namespace, quota) if quota else None

    def left(self) -> dict[str, int]:
        """For each resource that has a limit."""
        return {name: most - getattr(self.used, name) for name, most in self._ceilings.items()}

    def copies(self, each: Usage, most: int) -> int:
        """How many allocations of that size it still allows, up to `most`."""
        asked = ((left, getattr(each, name)) for name, left in self.left().items())
        return min([most, *(left // needed for left, needed in asked if needed)])

    def credit(self, claim: Held, neighbours: Iterable[Allocation]) -> Usage:
        """What an allocation in that hold need not be charged again."""
        return unused(claim.hold, neighbours) if claim.reservation in self._own else NOTHING

    def holders(self) -> dict[JobKey, Usage]:
        """Its jobs and reservations, with what each now counts for."""
        held = shares.holders(self._snapshot, self.namespace)
        return held | {key: held.get(key, NOTHING).plus(more) for key, more in self._growth.items()}

    def count(self, allocation: Allocation, step: int) -> None:
        # A reservation is placed as allocations under its own key.
        is_own = allocation.job.namespace == self.namespace or allocation.job.is_reservation
        if is_own and allocation.live:
            self._charge(allocation.job, Usage.of(allocation.resources), step)

    def end(self, hold: Hold) -> None:
        self._ended_holds.add(hold.id)

    def move(
        self, node_id: str, before: tuple[Allocation, ...], after: tuple[Allocation, ...]
    ) -> None:
        """Account for a change to a node's allocations."""
        for step, ours, theirs in ((-1, before, after), (1, after, before)):
            common = set(map(id, theirs))
            for allocation in ours:
                if id(allocation) not in common:
                    self.count(allocation, step)
        self._recount_holds(node_id, after)

    def _recount_holds(self, node_id: str, allocations: tuple[Allocation, ...]) -> None:
        before, holds = self._snapshot.occupancy(node_id)
        for name, hold in holds:
            if name in self._own:
                was = self._held.get(hold.id) or unused(hold, before)
                now = NOTHING if hold.id in self._ended_holds else unused(hold, allocations)
                self._held[hold.id] = now
                self._charge(self._own[name], now.plus(was, -1))

    def _charge(self, holder: JobKey, amounts: Usage, times: int = 1) -> None:
        self.used = self.used.plus(amounts, times)
        self._growth[holder] = self._growth.get(holder, NOTHING).plus(amounts, times)
