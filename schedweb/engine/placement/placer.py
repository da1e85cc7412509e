"""Finding nodes for one group's allocations, and recording how."""

from collections.abc import Sequence

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation, victim_class
from schedweb.domain.queue import Trigger
from schedweb.engine.placement import misses
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.decision_context import DecisionContext
from schedweb.engine.placement.fit import Fit, passing, worth_waiting_for
from schedweb.engine.placement.preemption import recording
from schedweb.engine.placement.preemption.search import Search
from schedweb.engine.placement.preemption.victims import Removal, cheapest_removal
from schedweb.engine.placement.ranker import Ranker
from schedweb.engine.placement.rules import RULES
from schedweb.engine.placement.rules.quota import over_quota
from schedweb.engine.record.entries import Check, Choice, GroupRecord
from schedweb.engine.state.arrays import Mask

UPDATED = "alloc is being updated due to job update"
RESCHEDULED = "alloc was rescheduled because it failed"
DISPLACED = "alloc gave up its quota to a canary"
MOST_OTHER_FAILURES = 10  # each keeps a verdict on every node


class Placer:
    """Places one version of one group, an allocation at a time."""

    def __init__(
        self,
        context: PlacementContext,
        record: GroupRecord,
        decision_context: DecisionContext,
        deployment_id: str = "",
        kept_record: GroupRecord | None = None,
    ) -> None:
        """If `record` will be thrown away, failures go to `kept_record`."""
        self.context, self.proposed, self.record = context, context.proposed, record
        self.may_evict = context.may_evict
        self._kept_record = kept_record or record
        self._decision_context, self._deployment_id = decision_context, deployment_id
        self._fit, self._ranker = Fit(context), Ranker(context)
        self._search: Search | None = None
        self._has_failed = False
        self.postponed: list[Request] = []  # left for the next part of the work
        self.by_index = any(rule.depends_on_index(context) for rule in RULES)
        # Nomad gives up on a group at its first failure, even if a later index has its volume.
        self._stops_at_first_failure = context.policy.predicts_nomad and any(
            request.per_alloc for request in (*context.group.volumes, *context.group.csi_volumes)
        )
        self._instant = context.policy.mode == "simulated"
        record.terms, record.demand = self._ranker.terms, context.demand

    def look(self) -> list[Check]:
        """Judge and score every node. The first look is the one that the record keeps."""
        checks = self._fit.judge()
        self._ranker.score_all(self._fit.with_room())
        self._search = None
        if self.record.checks is None:
            self.record.checks = checks
            self.record.checked_index = self.context.request.index if self.by_index else None
            self.record.ranking = self._ranker.ranking(self._fit.allowed())
            self.record.reserved = misses.reserved(self.context, checks)
        return checks

    def place_all(self, requests: Sequence[Request]) -> list[Request]:
        """Return those left over. If they are all alike, the first failure stands for the rest."""
        unplaced = []
        for done, request in enumerate(requests):
            if self.part_is_full():
                self.postponed += requests[done:]
                break
            if self.place(request, len(requests) - done) is None:
                if not self.by_index or self._stops_at_first_failure:
                    return list(requests[done:])
                unplaced.append(request)
        return unplaced

    def part_is_full(self) -> bool:
        return self._decision_context.part_is_full()

    def place(self, request: Request, wanted: int = 1) -> Allocation | None:
        """Put an allocation on the best node, evicting only if it fits nowhere as things are.

        `wanted` counts it and those that will follow, whom one victim may serve as well.
        """
        self._decision_context.check_time()
        self.context.request = request
        old = request.replaces
        if old:
            self.proposed.release(old)
        checks = None
        if self.by_index:
            self._search = None  # it was set up for another index's nodes
        if self.record.checks is None:
            checks = self.look()
        elif old and (row := self.proposed.row_of(old)) is not None:
            self._rejudge(row)
            self._search = None  # its going may have let other nodes in

        choice = self._choose(request)
        if not choice and self.proposed.lift_placeholders():
            checks = self.look()
            choice = self._choose(request)
        if choice:
            return self._allocate(request, choice)
        if self.may_evict and (allocation := self._place_by_evicting(request, wanted)):
            return allocation
        if not self._has_failed or len(self._kept_record.other_failures) < MOST_OTHER_FAILURES:
            self.record_failure(checks or self._fit.judge())
        self._has_failed = True
        if old and not old.ended and (row := self.proposed.row_of(old)) is not None:
            self.proposed.add(old, row)
            self._rejudge(row)
        return None

    def place_on(self, row: int, request: Request) -> Allocation | None:
        """After a `look`, put an allocation on one particular node that suits it."""
        self._decision_context.check_time()
        allowed = self._fit.allowed()
        if allowed is not None and not allowed[row]:
            return None
        if self._fit.has_room(row):
            return self._allocate(
                request, self._ranker.choice(request.index, row, "system"), last=True
            )
        if self.may_evict and (removal := cheapest_removal(self.context, row)):
            return self._evict_for(request, Choice(request.index, row, "system"), removal, None)
        return None

    def replace_on(self, row: int, request: Request) -> Allocation | None:
        """As `place_on`, where the predecessor's room has been released since the `look`."""
        self._rejudge(row)
        if not self._fit.has_room(row) and self.proposed.lift_placeholders():
            self.look()
        return self.place_on(row, request)

    def suits(self, row: int) -> bool:
        """Whether a node lacks nothing, or only room."""
        return bool(worth_waiting_for(self._rejudge(row))[0])

    def record_failure(self, checks: list[Check], among: Mask | bool = True) -> None:
        context, record = self.context, self._kept_record
        if record.failure is not None:
            record.other_failures.append(record := GroupRecord(record.name, demand=context.demand))
        suitable = passing(checks, shortages=False) & among
        record.failure = checks
        record.failed_index = context.request.index if self.by_index else None
        record.older_version = context.job.version if context.is_older_version else None
        record.over_quota = over_quota(context, checks)
        record.near_misses = misses.near_misses(context, checks, suitable)
        record.kept_out = misses.kept_out(context, suitable)
        record.no_eviction = recording.no_eviction(context, suitable)

    def _choose(self, request: Request) -> Choice | None:
        group, previous = self.context.group, request.previous
        sticks = previous and (group.sticky or any(volume.sticky for volume in group.volumes))
        preferred = self.proposed.row_of(previous) if previous and sticks else None
        return self._ranker.choose(request.index, self._fit.allowed(), preferred)

    def _rejudge(self, row: int) -> list[Check]:
        checks = self._fit.judge(slice(row, row + 1))
        self._ranker.rescore(row, self._fit.has_room(row))
        return checks

    def _place_by_evicting(self, request: Request, wanted: int) -> Allocation | None:
        if (allowed := self._fit.allowed()) is not None and not allowed.any():
            return None
        wanted = 1 if self.by_index else wanted
        if self._search is None:
            self._search = Search(self.context, self._fit.judge(), wanted)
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
        row, proposed, record = choice.row, self.proposed, self.record
        eviction = None
        if removal.victims:
            eviction = recording.eviction(self.context, row, len(record.choices), removal, second)
        before = proposed.occupancy(row)
        for allocation in removal.victims + removal.leaving:
            proposed.release(allocation)
        self._rejudge(row)
        if not self._fit.has_room(row):  # the rules have the last word, before anyone is evicted
            proposed.set_occupancy(row, before)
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
                evicted_in=self._decision_context.evaluation_id,
            )
            proposed.change.put(evicted, Trigger(victim.job, "preemption", victim.priority))
        return allocation

    def _allocate(self, request: Request, choice: Choice, *, last: bool = False) -> Allocation:
        """`last` says that nothing more will be asked about the node."""
        proposed, row = self.proposed, choice.row
        allocation = self._new_allocation(request, choice)
        self._decision_context.count_placement()
        self.record.choices.append(choice)
        proposed.add(allocation, row)
        proposed.change.allocations[allocation.id] = allocation
        if (previous := request.previous) and request.displaces:
            proposed.change.put(replace(previous, desired="stop", reason=DISPLACED))
        elif previous:
            previous = proposed.change.allocations.get(previous.id, previous)
            rescheduled = previous.desired == "run" and previous.status == "failed"
            if (previous.live and request.replaces) or (rescheduled and request.reschedules):
                reason = UPDATED if previous.live else RESCHEDULED
                previous = replace(previous, desired="stop", reason=reason)
            proposed.change.put(replace(previous, next_id=allocation.id))

        if allocation.hold_id:
            proposed.use_claim(row)
            self._rejudge(row)
        elif not last:
            self._fit.spend(row)
            self._ranker.rescore(row, self._fit.has_room(row))
        if self._search and passing(self._rejudge(row), shortages=False)[0]:
            self._search.reconsider(row)
        return allocation

    def _new_allocation(self, request: Request, choice: Choice) -> Allocation:
        row = choice.row
        context, decision_context = self.context, self._decision_context
        job, group, claim = context.job, context.group, self.proposed.claims.get(row)
        return Allocation(
            decision_context.new_id(),
            job.key,
            group.name,
            request.index,
            context.nodes[row].id,
            context.assign(row, decision_context.random.getrandbits(16)),
            version=job.version,
            fingerprint=group.fingerprint,
            job_type=job.type,
            priority=job.priority,
            victim_class=victim_class(job, group, request.index),
            created_at=decision_context.now,
            evaluation_id=decision_context.evaluation_id,
            choice=len(self.record.choices) if self.record is self._kept_record else None,
            score=choice.score if group.disconnect else 0,
            previous_id=request.previous.id if request.previous and not request.displaces else "",
            reservation=claim.reservation if claim else "",
            hold_id=claim.hold.id if claim else "",
            reschedules=request.reschedules,
            follows_exit=request.previous is not None and request.previous.has_exited,
            deployment_id=self._deployment_id,
            canary=request.canary,
            status="running" if self._instant else "pending",
            healthy=self._instant or None,
        )
