"""Finding nodes for one group's allocations, and recording how."""

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation, victim_class
from schedweb.domain.queue import Trigger
from schedweb.engine import misses
from schedweb.engine.arrays import Mask
from schedweb.engine.fit import Fit, passing
from schedweb.engine.occasion import Occasion
from schedweb.engine.preemption import account
from schedweb.engine.preemption.search import Search
from schedweb.engine.preemption.victims import Removal, cheapest_removal
from schedweb.engine.ranker import Ranker
from schedweb.engine.record import Check, Choice, GroupRecord
from schedweb.engine.seeker import Request, Seeker

UPDATED = "alloc is being updated due to job update"
RESCHEDULED = "alloc was rescheduled because it failed"


class Placer:
    def __init__(
        self, seeker: Seeker, record: GroupRecord, occasion: Occasion, deployment_id: str = ""
    ) -> None:
        self.seeker, self.ledger, self.record = seeker, seeker.ledger, record
        self.may_evict = seeker.may_evict
        self._occasion, self._deployment_id = occasion, deployment_id
        self._fit, self._ranker = Fit(seeker), Ranker(seeker)
        self._search: Search | None = None
        self._by_index = any(volume.per_alloc for volume in seeker.group.volumes)
        self._instant = seeker.policy.mode == "simulated"
        record.terms, record.demand = self._ranker.terms, seeker.demand

    def look(self) -> list[Check]:
        """Judge and score every node. The first look is the one that the record keeps."""
        checks = self._fit.judge()
        self._ranker.score_all(self._fit.with_room())
        self._search = None
        if self.record.checks is None:
            self.record.checks = checks
            self.record.ranking = self._ranker.ranking(self._fit.allowed())
            self.record.reserved = misses.reserved(self.seeker, checks)
        return checks

    def place(self, request: Request, wanted: int = 1) -> Allocation | None:
        """Put an allocation on the best node, evicting only if it fits nowhere as things are.

        `wanted` counts it and those that will follow, whom one victim may serve as well.
        """
        self._occasion.check_time()
        self.seeker.request = request
        old = request.replaces
        if old:
            self.ledger.release(old)
        checks = None
        if self.record.checks is None or self._by_index:
            checks = self.look()
        elif old and (row := self.ledger.row_of(old)) is not None:
            self._rejudge(row)
            self._search = None  # its going may have let other nodes in

        choice = self._choose(request)
        if not choice and self.ledger.lift_placeholders():
            checks = self.look()
            choice = self._choose(request)
        if choice:
            return self._allocate(request, choice)
        if self.may_evict and (allocation := self._place_by_evicting(request, wanted)):
            return allocation
        self.record_failure(checks or self._fit.judge())
        if old and (row := self.ledger.row_of(old)) is not None:
            self.ledger.add(old, row)
        return None

    def place_on(self, row: int, request: Request) -> Allocation | None:
        """After a `look`, put an allocation on one particular node that suits it."""
        self._occasion.check_time()
        allowed = self._fit.allowed()
        if allowed is not None and not allowed[row]:
            return None
        if self._fit.has_room(row):
            return self._allocate(
                request, self._ranker.choice(request.index, row, "system"), last=True
            )
        if self.may_evict and (removal := cheapest_removal(self.seeker, row)):
            return self._evict_for(request, Choice(request.index, row, "system"), removal, None)
        return None

    def record_failure(self, checks: list[Check], among: Mask | bool = True) -> None:
        suitable = passing(checks, shortages=False) & among
        self.record.failure = checks
        self.record.near_misses = misses.near_misses(self.seeker, checks, suitable)
        self.record.kept_out = misses.kept_out(self.seeker, suitable)
        self.record.no_eviction = account.no_eviction(self.seeker, suitable)

    def _choose(self, request: Request) -> Choice | None:
        group, previous = self.seeker.group, request.previous
        sticks = previous and (group.sticky or any(volume.sticky for volume in group.volumes))
        preferred = self.ledger.row_of(previous) if previous and sticks else None
        return self._ranker.choose(request.index, self._fit.allowed(), preferred)

    def _rejudge(self, row: int) -> list[Check]:
        checks = self._fit.judge(slice(row, row + 1))
        self._ranker.rescore(row, self._fit.has_room(row))
        return checks

    def _place_by_evicting(self, request: Request, wanted: int) -> Allocation | None:
        if self._search is None:
            self._search = Search(self.seeker, self._fit.judge(), wanted)
        while options := self._search.best_two(self._fit.allowed(), wanted):
            (row, removal), second = options[0], options[1] if options[1:] else None
            choice = Choice(
                request.index, row, "eviction", runner_up=second.row if second else None
            )
            allocation = self._evict_for(
                request, choice, removal, second.removal if second else None
            )
            if allocation:
                return allocation
        return None

    def _evict_for(
        self, request: Request, choice: Choice, removal: Removal, second: Removal | None
    ) -> Allocation | None:
        row, ledger, record = choice.row, self.ledger, self.record
        eviction = None
        if removal.victims:
            eviction = account.eviction(self.seeker, row, len(record.choices), removal, second)
        before = ledger.site(row)
        for allocation in removal.victims + removal.leaving:
            ledger.release(allocation)
        self._rejudge(row)
        if not self._fit.has_room(row):  # the rules have the last word, before anyone is evicted
            ledger.set_site(row, before)
            return None

        scored = self._ranker.choice(choice.index, row, choice.decided_by)
        allocation = self._allocate(request, replace(scored, runner_up=choice.runner_up))
        if eviction:
            record.evictions.append(eviction)
        for victim in removal.victims:
            evicted = replace(
                victim,
                desired="evict",
                reason=f"Preempted by alloc ID {allocation.id}",
                evicted_by=allocation.id,
                evicted_in=self._occasion.evaluation_id,
            )
            ledger.change.put(evicted, Trigger(victim.job, "preemption", victim.priority))
        return allocation

    def _allocate(self, request: Request, choice: Choice, *, last: bool = False) -> Allocation:
        """`last` says that nothing more will be asked about the node."""
        ledger, row = self.ledger, choice.row
        allocation = self._new_allocation(request, row)
        self.record.choices.append(choice)
        ledger.add(allocation, row)
        ledger.change.allocations[allocation.id] = allocation
        if previous := request.previous:
            previous = ledger.change.allocations.get(previous.id, previous)
            rescheduled = previous.desired == "run" and previous.status == "failed"
            if previous.live or (rescheduled and request.reschedules):
                reason = UPDATED if previous.live else RESCHEDULED
                previous = replace(previous, desired="stop", reason=reason)
            ledger.change.put(replace(previous, next_id=allocation.id))

        if allocation.hold_id:
            ledger.use_claim(row)
            self._rejudge(row)
        elif not last:
            self._fit.spend(row)
            self._ranker.rescore(row, self._fit.has_room(row))
        if self._search and passing(self._rejudge(row), shortages=False)[0]:
            self._search.reconsider(row)
        return allocation

    def _new_allocation(self, request: Request, row: int) -> Allocation:
        seeker, occasion = self.seeker, self._occasion
        job, group, claim = seeker.job, seeker.group, self.ledger.claims.get(row)
        return Allocation(
            occasion.new_id(),
            job.key,
            group.name,
            request.index,
            seeker.nodes[row].id,
            seeker.assign(row, occasion.random.getrandbits(16)),
            version=job.version,
            fingerprint=group.fingerprint,
            job_type=job.type,
            priority=job.priority,
            victim_class=victim_class(job, group, request.index),
            created_at=occasion.now,
            evaluation_id=occasion.evaluation_id,
            choice=len(self.record.choices),
            previous_id=request.previous.id if request.previous else "",
            reservation=claim.reservation if claim else "",
            hold_id=claim.hold.id if claim else "",
            reschedules=request.reschedules,
            deployment_id=self._deployment_id,
            canary=request.canary,
            status="running" if self._instant else "pending",
            healthy=self._instant or None,
        )
