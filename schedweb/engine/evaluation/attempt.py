"""One pass over a job: reconcile every group, then find nodes for what is missing."""

from functools import partial
from itertools import groupby

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import Job
from schedweb.domain.queue import Trigger, WaitingGroup
from schedweb.engine.evaluation import canaries
from schedweb.engine.evaluation.decision import Decision, new_record, park
from schedweb.engine.evaluation.reconcile.counted import CountedGroup
from schedweb.engine.evaluation.reconcile.steps import (
    NOT_NEEDED,
    Work,
    current_allocations,
    keep_sticky_volumes,
    stop,
    update_in_place,
)
from schedweb.engine.evaluation.reconcile.system import SystemGroup
from schedweb.engine.evaluation.rollout import Rollout, deployment_of
from schedweb.engine.evaluation.shapes import shape_of, size_of
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.decision_context import DecisionContext
from schedweb.engine.placement.placer import Placer
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.record.entries import GroupRecord
from schedweb.engine.state.snapshot import Snapshot


class Attempt:
    """One pass over a job on one snapshot. `run` gives its decision."""

    def __init__(
        self, snapshot: Snapshot, job: Job, decision_context: DecisionContext, *, evict: bool = True
    ) -> None:
        self.snapshot, self.job, self.decision_context, self.evict = (
            snapshot,
            job,
            decision_context,
            evict,
        )
        self.proposed = ProposedUsage(snapshot, job)
        self.short: list[WaitingGroup] = []
        self._deployment: Deployment | None = None  # the active one, which placements join

    def run(self) -> Decision:
        job, proposed, now = self.job, self.proposed, self.decision_context.now
        allocations = current_allocations(proposed, now)
        groups = () if job.stopped or job.is_template else job.groups
        wanted = {group.name for group in groups}
        removed = [
            self._remove(name, own) for name, own in allocations.items() if name not in wanted
        ]

        self._cancel_older_deployment()
        rollouts = [Rollout(self.snapshot, job, group) for group in groups]
        reconcilers = [
            SystemGroup(proposed, rollout)
            if job.is_system
            else CountedGroup(proposed, rollout, now)
            for rollout in rollouts
        ]
        works = [each.reconcile(allocations.get(each.group.name, [])) for each in reconcilers]
        deployment = deployment_of(self.snapshot, job) or self._new_deployment(rollouts)
        self._deployment = active = deployment if deployment and deployment.active else None
        for reconciler, work in zip(reconcilers, works, strict=True):
            update_in_place(proposed, reconciler.group, work.in_place, active)
            if isinstance(reconciler, SystemGroup):
                self._cover(reconciler)
            else:
                self._place(work, reconciler.holders)
        if active:
            self._record_progress(active, rollouts)
        keep_sticky_volumes(proposed)
        return self._decision([work.record for work in works] + removed)

    def _remove(self, name: str, allocations: list[Allocation]) -> GroupRecord:
        record = GroupRecord(name)
        for allocation in allocations:
            record.updates.stop += allocation.live
            stop(self.proposed, allocation, NOT_NEEDED)
        return record

    def _cancel_older_deployment(self) -> None:
        latest = self.snapshot.deployments.get(self.job.key)
        if latest and latest.active and latest.version != self.job.version:
            reason = "the job was stopped" if self.job.stopped else "a newer version replaced it"
            self.proposed.change.put(replace(latest, status="cancelled", reason=reason))

    def _new_deployment(self, rollouts: list[Rollout]) -> Deployment | None:
        """Each version gets one, when it first has something to roll out."""
        job = self.job
        groups = {rollout.group.name: rollout.progress for rollout in rollouts if rollout.progress}
        own = self.snapshot.allocations_of(job.key).values()
        if not groups or {each.version for each in own if not each.retired} == {job.version}:
            return None
        return Deployment(
            self.decision_context.new_id(), job.key, job.version, self.decision_context.now, groups
        )

    def _record_progress(self, deployment: Deployment, rollouts: list[Rollout]) -> None:
        groups = {rollout.group.name: rollout.progress for rollout in rollouts if rollout.progress}
        updated = replace(deployment, groups=groups)
        known = self.snapshot.deployments.get(self.job.key)
        is_new = known is None or known.id != deployment.id
        if updated != known and (not is_new or any(part.desired for part in groups.values())):
            self.proposed.change.put(updated)

    def _placer(self, work: Work, version: Job) -> Placer:
        """The group's record ranks the nodes for one version. Any other only adds its failures."""
        group, record = version.group(work.record.name), work.record
        assert group is not None
        is_newest = version.version == self.job.version
        joins = self._deployment if is_newest and work.rollout.progress else None
        is_ranked = record.checks is None and (is_newest or not work.requests)
        own_record = record if is_ranked else GroupRecord(record.name)
        context = PlacementContext(self.proposed, group, version)
        placer = Placer(
            context, own_record, self.decision_context, joins.id if joins else "", record
        )
        placer.may_evict &= self.evict
        return placer

    def _cover(self, system: SystemGroup) -> None:
        record = system.work.record
        system.cover(partial(self._placer, system.work))
        if record.unplaced:
            self.short.append(
                WaitingGroup(
                    record.name,
                    record.unplaced,
                    replacing=record.kept > 0,
                    fallback=_lacks_older_version(record),
                    still_running=record.kept,
                )
            )

    def _place(self, work: Work, holders: list[Allocation]) -> None:
        record = work.record
        if self.proposed.quota:
            context = PlacementContext(self.proposed, work.rollout.group)
            work.requests = canaries.within_quota(context, work, holders)
        older = sorted(work.older_requests, key=lambda pair: -pair[0].version)
        # What served before has the first claim to room, ahead of canaries.
        wanted = older + [(self.job, request) for request in work.requests]
        unplaced: list[Request] = []
        postponed: list[Request] = []
        by_index = False
        for _, pairs in groupby(wanted, lambda pair: pair[0].version):
            versions, requests = zip(*pairs, strict=True)
            placer = self._placer(work, versions[0])
            unplaced += placer.place_all(requests)
            postponed += placer.postponed
            by_index |= placer.by_index
        for step in work.later_steps:
            if unplaced or placer.part_is_full():
                break
            unplaced += placer.place_all(step)
            postponed += placer.postponed
            record.steps += 1
            record.updates.destructive += len(step)
            record.updates.ignore -= len(step)
        _postpone(record, postponed)
        displaced: set[int] = set()
        may_displace = False  # if so, less quota than a canary's own size must wake it
        if self.proposed.quota:
            displaced = {r.index for r in work.requests if r.displaces}
            displaced -= {r.index for r in unplaced + postponed if r.displaces}
            record.held_rollout = canaries.held_rollout(context, work, holders, unplaced)
            may_displace = bool(
                record.held_rollout and canaries.displaceable(work, holders, unplaced)
            )

        occupied = {
            a.index for a in holders if a.status not in ("failed", "unknown") and a.desired == "run"
        }
        occupied |= {request.index for _, request in wanted if not request.canary}
        left_out = [a.status for a in holders if a.index not in occupied and a.desired == "run"]
        record.failed, record.disconnected = left_out.count("failed"), left_out.count("unknown")
        lacking = unplaced + [request for request in postponed if not request.replaces]
        occupied -= {request.index for request in lacking if not request.canary}
        record.placed, record.unplaced = len(occupied - displaced), len(unplaced)
        record.displaced = len(displaced)
        if displaced:  # so that they wait in the queue, and return as soon as there is quota
            self.proposed.change.put(Trigger(self.job.key, "deployment-watcher", self.job.priority))
        if unplaced:
            first, rest = unplaced[0], unplaced[1:] if by_index else []
            short = WaitingGroup(
                record.name,
                len(unplaced),
                first.index,
                replacing=may_displace or any(request.replaces for request in (first, *rest)),
                fallback=_lacks_older_version(record),
                other_indexes=tuple(request.index for request in rest),
                still_running=sum(request.replaces is not None for request in unplaced),
            )
            context = placer.context
            # Under fair share, work that could evict but has nobody below it takes turns too.
            has_no_victims = record.no_eviction and record.no_eviction.reason == "gap"
            evicts = context.may_evict and not (context.policy.shares_fairly and has_no_victims)
            if not (by_index or short.still_running or short.fallback or evicts or may_displace):
                short = replace(short, shape=shape_of(context), size=size_of(context))
            self.short.append(short)

    def _decision(self, groups: list[GroupRecord]) -> Decision:
        snapshot, key = self.snapshot, self.job.key
        change = self.proposed.finish()
        known = snapshot.allocations_of(key)
        placements = [a for id, a in change.allocations.items() if a.job == key and id not in known]
        record = new_record(snapshot, self.job, groups, self.decision_context.now)
        if self.short:
            change.put(
                park(
                    snapshot, record, self.short, self.decision_context, progressed=bool(placements)
                )
            )
        elif key in snapshot.waiting and not record.is_part:
            change.waiting[key] = None
        return Decision(key, change, record, self.decision_context.evaluation_id, placements)


def _postpone(record: GroupRecord, requests: list[Request]) -> None:
    """The next part will count these as its own."""
    record.postponed, updates = len(requests), record.updates
    for request in requests:
        if request.replaces:
            updates.destructive -= 1
        elif request.canary:
            updates.canary -= request.previous is None
        else:
            updates.place = max(updates.place - 1, 0)


def _lacks_older_version(record: GroupRecord) -> bool:
    return any(each.older_version is not None for each in (record, *record.other_failures))
