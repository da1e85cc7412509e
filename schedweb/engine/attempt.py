"""One pass over a job: reconcile every group, then find nodes for what is missing."""

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import Job
from schedweb.domain.queue import Trigger, WaitingGroup
from schedweb.engine.decision import Decision, new_record, park
from schedweb.engine.ledger import Ledger
from schedweb.engine.occasion import Occasion
from schedweb.engine.placer import Placer
from schedweb.engine.reconcile.counted import CountedGroup
from schedweb.engine.reconcile.steps import (
    NOT_NEEDED,
    Work,
    current_allocations,
    stop,
    update_in_place,
)
from schedweb.engine.reconcile.system import SystemGroup
from schedweb.engine.record import GroupRecord
from schedweb.engine.seeker import Request, Seeker
from schedweb.engine.snapshot import Snapshot


class Attempt:
    def __init__(
        self, snapshot: Snapshot, job: Job, occasion: Occasion, *, evict: bool = True
    ) -> None:
        self.snapshot, self.job, self.occasion, self.evict = snapshot, job, occasion, evict
        self.ledger = Ledger(snapshot, job)
        self.short: list[WaitingGroup] = []

    def run(self) -> Decision:
        job, ledger, now = self.job, self.ledger, self.occasion.now
        allocations = current_allocations(ledger, now)
        groups = () if job.stopped or job.is_template else job.groups
        wanted = {group.name for group in groups}
        removed = [
            self._remove(name, own) for name, own in allocations.items() if name not in wanted
        ]

        deployment = self._current_deployment()
        reconcilers = [
            SystemGroup(ledger, group, deployment)
            if job.is_system
            else CountedGroup(ledger, group, deployment, now)
            for group in groups
        ]
        works = [each.reconcile(allocations.get(each.group.name, [])) for each in reconcilers]
        rollout = deployment or self._new_deployment(works)
        active = rollout if rollout and rollout.active else None
        for reconciler, work in zip(reconcilers, works, strict=True):
            update_in_place(ledger, work.group, work.in_place, active)
            deployment_id = active.id if active and work.progress else ""
            if isinstance(reconciler, SystemGroup):
                self._cover(reconciler, deployment_id)
            else:
                self._place(work, reconciler.holders, deployment_id)
        if active:
            self._record_progress(active, works)
        return self._decision([work.record for work in works] + removed)

    def _remove(self, name: str, allocations: list[Allocation]) -> GroupRecord:
        record = GroupRecord(name)
        for allocation in allocations:
            record.updates.stop += allocation.live
            stop(self.ledger, allocation, NOT_NEEDED)
        return record

    def _current_deployment(self) -> Deployment | None:
        """This version's deployment, unless it has succeeded. An older one is cancelled."""
        latest = self.snapshot.deployments.get(self.job.key)
        if latest and latest.version == self.job.version:
            return None if latest.status == "successful" else latest
        if latest and latest.active:
            reason = "the job was stopped" if self.job.stopped else "a newer version replaced it"
            self.ledger.change.put(replace(latest, status="cancelled", reason=reason))
        return None

    def _new_deployment(self, works: list[Work]) -> Deployment | None:
        """Each version gets one, when it first has something to roll out."""
        job, latest = self.job, self.snapshot.deployments.get(self.job.key)
        groups = {work.group.name: work.progress for work in works if work.progress}
        if not groups or (latest and latest.version == job.version):
            return None
        own = self.snapshot.allocations_of(job.key).values()
        if {allocation.version for allocation in own if not allocation.retired} == {job.version}:
            return None
        return Deployment(self.occasion.new_id(), job.key, job.version, self.occasion.now, groups)

    def _record_progress(self, deployment: Deployment, works: list[Work]) -> None:
        groups = {work.group.name: work.progress for work in works if work.progress}
        updated = replace(deployment, groups=groups)
        known = self.snapshot.deployments.get(self.job.key)
        is_new = known is None or known.id != deployment.id
        if updated != known and (not is_new or any(part.desired for part in groups.values())):
            self.ledger.change.put(updated)

    def _placer(self, seeker: Seeker, record: GroupRecord, deployment_id: str) -> Placer:
        placer = Placer(seeker, record, self.occasion, deployment_id)
        placer.may_evict &= self.evict
        return placer

    def _cover(self, system: SystemGroup, deployment_id: str) -> None:
        work = system.work
        system.cover(self._placer(system.seeker, work.record, deployment_id))
        if work.progress:
            work.progress = replace(work.progress, desired=work.record.placed)
        if work.record.unplaced:
            self.short.append(WaitingGroup(work.group.name, work.record.unplaced))
        elif work.record.updates.destructive and not work.record.choices:
            # A distinct_property shut their nodes out, so no new health will ask for the next step.
            self.ledger.change.put(Trigger(self.job.key, "deployment-watcher", self.job.priority))

    def _place(self, work: Work, holders: list[Allocation], deployment_id: str) -> None:
        record, group = work.record, work.group
        requests = work.requests + work.fallback_requests
        occupied = {a.index for a in holders if a.status != "failed"}
        occupied |= {request.index for request in requests if not request.canary}

        unplaced = self._place_all(Seeker(self.ledger, group), record, work.requests, deployment_id)
        if work.fallback_requests:
            unplaced += self._fall_back(work)

        occupied -= {request.index for request in unplaced if not request.canary}
        record.placed = len(occupied)
        record.unplaced = len(unplaced)
        if unplaced:
            first, fallback = unplaced[0], unplaced[-1] in work.fallback_requests
            short = WaitingGroup(
                group.name, len(unplaced), first.index, bool(first.replaces), fallback
            )
            self.short.append(short)

    def _fall_back(self, work: Work) -> list[Request]:
        """Place what must run meanwhile from the last stable version, not the one on trial."""
        stable = self.snapshot.stable_jobs.get(self.job.key, self.job)
        group = stable.group(work.group.name)
        seeker = Seeker(self.ledger, group, stable) if group else Seeker(self.ledger, work.group)
        if not work.requests:
            return self._place_all(seeker, work.record, work.fallback_requests, "")
        aside = GroupRecord(work.group.name)  # the group's record is about its canaries
        before = set(self.ledger.change.allocations)
        unplaced = self._place_all(seeker, aside, work.fallback_requests, "")
        for id, allocation in list(self.ledger.change.allocations.items()):
            if id not in before and allocation.live:
                self.ledger.change.put(replace(allocation, choice=None))
        work.record.failure = work.record.failure or aside.failure
        return unplaced

    def _place_all(
        self, seeker: Seeker, record: GroupRecord, requests: list[Request], deployment_id: str
    ) -> list[Request]:
        """Return those left over: after a group's first failure the rest are only counted."""
        if not requests:
            return []
        placer = self._placer(seeker, record, deployment_id)
        for done, request in enumerate(requests):
            if placer.place(request, len(requests) - done) is None:
                return requests[done:]
        return []

    def _decision(self, groups: list[GroupRecord]) -> Decision:
        snapshot, key = self.snapshot, self.job.key
        change = self.ledger.finish()
        known = snapshot.allocations_of(key)
        placements = [a for id, a in change.allocations.items() if a.job == key and id not in known]
        record = new_record(snapshot, self.job, groups, self.occasion.now)
        if self.short:
            change.put(
                park(snapshot, record, self.short, self.occasion, progressed=bool(placements))
            )
        elif key in snapshot.waiting:
            change.waiting[key] = None
        return Decision(key, change, record, self.occasion.evaluation_id, placements)
