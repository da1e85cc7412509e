"""The cluster as one job sees it while it is being decided."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Job
from schedweb.engine.placement.allocation_counts import AllocationCounts
from schedweb.engine.placement.quota_use import QuotaUse
from schedweb.engine.placement.volume_use import VolumeUse
from schedweb.engine.state.arrays import Ints, Rows
from schedweb.engine.state.change import Change
from schedweb.engine.state.occupancy import (
    ALLOCATIONS,
    CORES,
    CPU,
    DISK,
    MEMORY,
    PORTS,
    Held,
    NodeOccupancy,
    Taken,
    usage,
)
from schedweb.engine.state.shares import namespace_of
from schedweb.engine.state.snapshot import Snapshot


class ProposedUsage:
    """A snapshot's room, less what this decision has placed, plus what it has stopped.

    Room that is held for the job counts as free: on each node, one hold at a time is taken out
    of the occupancy and kept in `claims`.
    """

    def __init__(self, snapshot: Snapshot, job: Job) -> None:
        self.snapshot, self.nodes, self.job = snapshot, snapshot.nodes, job
        self.change = Change()
        self.used = snapshot.used  # copied at the first write
        self.occupancies: dict[
            int, NodeOccupancy
        ] = {}  # only those that differ from the snapshot's
        self.claims: dict[int, Held] = {}
        self._taken: dict[int, Taken] = {}
        self._yielding: list[tuple[int, Held]] = []
        self.quota = QuotaUse.if_limited(snapshot, namespace_of(snapshot, job.key))

        self._owned = {name for name, r in snapshot.reservations.items() if r.is_owned_by(job)}
        for row in self.rows_holding(self._owned):
            self._claim_best(row)

    @cached_property
    def allocation_counts(self) -> AllocationCounts:
        """Taken on first use: most questions about waking a job never need it."""
        return AllocationCounts(self.snapshot, self.job.key)

    @cached_property
    def volumes(self) -> VolumeUse:
        return VolumeUse(self.snapshot)

    @cached_property
    def last_at_index(self) -> dict[tuple[str, int], Allocation]:
        """By group and index, the allocation that has it or had it last, before this decision."""
        own = self.snapshot.allocations_of(self.job.key).values()
        counted = (a for a in own if a.is_current or a.keeps_volumes)
        return {(a.group, a.index): a for a in sorted(counted, key=lambda a: not a.canary)}

    @cached_property
    def live_before(self) -> Counter[str]:
        """By group, the job's live allocations before this decision."""
        return Counter(
            a.group for a in self.snapshot.allocations_of(self.job.key).values() if a.live
        )

    def row_of(self, allocation: Allocation) -> int | None:
        return self.nodes.row.get(allocation.node_id)

    def free(self, dimension: int | slice, rows: Rows) -> Ints:
        return self.nodes.capacity[dimension, rows] - self.used[dimension, rows]

    def occupancy(self, row: int) -> NodeOccupancy:
        return self.occupancies.get(row) or self.snapshot.occupancy(self.nodes[row].id)

    def taken(self, row: int) -> Taken:
        if row not in self._taken:
            self._taken[row] = Taken(self.occupancy(row).resources())
        return self._taken[row]

    def add(self, allocation: Allocation, row: int) -> None:
        """Give one of the job's allocations its room."""
        occupancy, resources, used = self.occupancy(row), allocation.resources, self._own_used()
        self.allocation_counts.count(allocation.group, row, allocation.fingerprint)
        joined = NodeOccupancy((*occupancy.allocations, allocation), occupancy.holds)
        if occupancy.holds or any(task.cores or task.devices for task in resources.tasks):
            self.set_occupancy(row, joined)
            return
        # The usual case adds up, so the node's other allocations need not be counted again.
        if self.quota:
            self.quota.move(allocation.node_id, occupancy.allocations, joined.allocations)
        used[CPU, row] += resources.cpu
        used[MEMORY, row] += resources.memory
        used[DISK, row] += resources.disk
        used[ALLOCATIONS, row] += 1
        if resources.ports:
            taken, (low, high) = self.taken(row).ports, self.nodes[row].dynamic_ports
            new = {(port.ip, port.value) for port in resources.ports} - taken
            taken |= new
            used[PORTS, row] += len([number for _, number in new if low <= number <= high])
        self.occupancies[row] = joined

    def release(self, allocation: Allocation) -> None:
        """Count an allocation's room as free."""
        row = self.row_of(allocation)
        if row is None or allocation.ended:
            if self.quota:
                self.quota.count(allocation, -1)  # if it is live, its node is gone
            return
        occupancy = self.occupancy(row)
        staying = tuple(other for other in occupancy.allocations if other.id != allocation.id)
        self.set_occupancy(row, NodeOccupancy(staying, occupancy.holds))
        if allocation.job == self.job.key:
            group, fingerprint = allocation.group, allocation.fingerprint
            self.allocation_counts.count(group, row, fingerprint, live=allocation.live, step=-1)
        if self._owned:
            self._claim_best(row)

    def use_claim(self, row: int) -> None:
        """Account for an allocation that has just been added in the hold claimed on its node."""
        name, hold = self.claims[row]
        reservation = self.change.reservations.get(name, self.snapshot.reservations[name])
        if reservation.allocate_once:
            del self.claims[row]
            if self.quota:
                self.quota.end(hold)
            rest = tuple(other for other in reservation.holds if other is not hold)
            self.change.put(replace(reservation, used=reservation.used + 1).holding(rest))
        self._claim_best(row)

    def _claim_best(self, row: int) -> None:
        allocations, holds = self.occupancy(row)
        if row in self.claims:
            holds += (self.claims.pop(row),)
        occupancy = NodeOccupancy(allocations, holds)
        unused = {
            h.hold.id: occupancy.unused(h.hold) for h in holds if h.reservation in self._owned
        }
        usable = [held for held in holds if any(unused.get(held.hold.id, ())[:DISK])]
        if usable:
            self.claims[row] = max(usable, key=lambda held: (unused[held.hold.id], held.hold.id))
        others = tuple(held for held in holds if held is not self.claims.get(row))
        self.set_occupancy(row, NodeOccupancy(allocations, others))

    def rows_holding(self, names: Collection[str]) -> list[int]:
        holds = (hold for name in names for hold in self.snapshot.reservations[name].holds)
        return sorted({self.nodes.row[h.node_id] for h in holds if h.node_id in self.nodes.row})

    def lift(self, names: Collection[str]) -> list[tuple[int, Held]]:
        """Count the room of those reservations as free, and say what was lifted."""
        lifted = []
        for row in self.rows_holding(names):
            allocations, holds = self.occupancy(row)
            lifted += [(row, held) for held in holds if held.reservation in names]
            kept = tuple(held for held in holds if held.reservation not in names)
            self.set_occupancy(row, NodeOccupancy(allocations, kept))
        return lifted

    def put_back(self, row: int, held: Held) -> None:
        allocations, holds = self.occupancy(row)
        self.set_occupancy(row, NodeOccupancy(allocations, (*holds, held)))

    def lift_placeholders(self) -> bool:
        """Let the job use the room held by gangs of lower priority. Say whether there was any."""
        if self.job.key.is_reservation:
            return False
        reservations = self.snapshot.reservations.values()
        lifted = self.lift(
            {r.name for r in reservations if r.gang and r.priority < self.job.priority}
        )
        self._yielding += lifted
        return bool(lifted)

    def finish(self) -> Change:
        """The decision's change. Placeholders keep whatever room the job did not take."""
        while self.claims:
            self.put_back(*self.claims.popitem())
        for row, held in self._yielding:
            before = self.occupancy(row)
            wanted, taken = Taken([held.hold.resources]), self.taken(row)
            clashes = wanted.ports & taken.ports or wanted.cores & taken.cores
            self.put_back(row, held)
            overfull = (self.used[:, row] > self.nodes.capacity[:, row])[:CORES].any()
            if overfull or clashes or wanted.devices & taken.devices:
                self.set_occupancy(row, before)
                name = held.reservation
                gang = self.change.reservations.get(name, self.snapshot.reservations[name])
                self.change.put(gang.holding(tuple(h for h in gang.holds if h is not held.hold)))
        self._yielding.clear()
        return self.change

    def set_occupancy(self, row: int, occupancy: NodeOccupancy) -> None:
        if self.quota:
            before = self.occupancy(row).allocations
            self.quota.move(self.nodes[row].id, before, occupancy.allocations)
        self.occupancies[row] = occupancy
        self._taken.pop(row, None)
        self._own_used()[:, row] = usage(self.nodes[row], occupancy, self.nodes.width)

    def _own_used(self) -> Ints:
        if self.used is self.snapshot.used:
            self.used = self.used.copy()
        return self.used
