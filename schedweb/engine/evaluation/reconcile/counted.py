"""Service and batch groups, which want `count` allocations wherever they fit."""

from collections.abc import Iterator
from itertools import count, islice

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation, Reschedule
from schedweb.domain.deployment import Progress
from schedweb.domain.queue import Trigger
from schedweb.engine.evaluation.reconcile import rescheduling
from schedweb.engine.evaluation.reconcile.steps import MIGRATING, NOT_NEEDED, Work, stop
from schedweb.engine.evaluation.rollout import Rollout
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.fit import may_stay
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.record.entries import GroupRecord

_SOON = 1.0  # a reschedule that is due within this goes now
_SHARED = 5.0  # those due within this of each other share an evaluation


class CountedGroup:
    """A *holder* has one of the group's indexes: it runs, has finished, or failed for good or for
    now. A *vacancy* is an allocation that is gone and is owed a replacement.
    """

    def __init__(self, proposed: ProposedUsage, rollout: Rollout, now: float) -> None:
        self.proposed, self.rollout, self.now = proposed, rollout, now
        self.job, self.group = proposed.job, rollout.group
        group = self.group
        self.work = Work(rollout, GroupRecord(group.name, group.count, line=group.lines.get("")))
        self.updates = self.work.record.updates
        self.holders: list[Allocation] = []
        self.canaries: list[Allocation] = []
        self.vacancies: list[Allocation] = []
        self._gone = ("lost",) if self.job.is_batch else ("lost", "complete")

    def reconcile(self, allocations: list[Allocation]) -> Work:
        rollout = self.rollout
        for allocation in allocations:
            self._sort(allocation)
        self._stop_surplus()
        self._migrate()
        outdated = self._update_in_place()
        replacements = self._fill_vacancies() + self._reschedule(outdated)
        self._start_canaries(outdated)
        self.work.record.outdated = sum(allocation.live for allocation in outdated)

        missing = 0 if self.job.finished else self.group.count - len(self.holders + replacements)
        new = [
            Request(index) for index in islice(self._free_indexes(replacements), max(missing, 0))
        ]
        if rollout.progress is None and self.group.update:
            rollout.progress = Progress(0)
        if rollout.progress and not rollout.progress.desired:
            total = len(outdated) + len(self.work.in_place) + len(replacements) + len(new)
            rollout.progress = replace(rollout.progress, desired=total)

        if rollout.is_held:
            self._replace_in_own_version(replacements)
        else:
            self._roll(outdated, starting=self._within_quota(len(replacements + new)))
            self.work.requests += replacements + new
            self.updates.place += len(new)
        self.updates.place += len(replacements) - self.updates.migrate
        touched = self.updates.destructive + self.updates.in_place
        present = sum(allocation.desired == "run" for allocation in self.holders + self.canaries)
        self.updates.ignore += present - touched
        return self.work

    def _sort(self, allocation: Allocation) -> None:
        is_older_batch = allocation.version < self.job.version and self.job.is_batch
        if is_older_batch and (allocation.ended or allocation.is_drained_batch):
            stop(self.proposed, allocation, NOT_NEEDED)  # a new version runs again
            self.updates.ignore += 1
        elif allocation.canary and not self._may_be_promoted(allocation):
            failed = allocation.desired == "run" and allocation.status == "failed"
            self._stop(
                replace(allocation, desired="stop", reason=NOT_NEEDED) if failed else allocation
            )
        elif allocation.is_drained_batch:
            self.holders.append(allocation)
        elif allocation.desired != "run" or allocation.status in self._gone:
            self.vacancies.append(allocation)
        else:
            (self.canaries if allocation.canary else self.holders).append(allocation)

    def _may_be_promoted(self, canary: Allocation) -> bool:
        """One that cannot be is dropped, and made anew."""
        failed = canary.desired == "run" and canary.status == "failed"
        stays = canary.live and not canary.migrate and not self._is_out(canary)
        return self.rollout.is_on_trial(canary) and (failed or stays)

    def _stop(self, allocation: Allocation) -> None:
        self.updates.stop += allocation.live
        stop(self.proposed, allocation, NOT_NEEDED)

    def _stop_surplus(self) -> None:
        """First go those that a promoted canary doubles, then the failed, the migrating and the
        highest.
        """
        indexes = {allocation.index for allocation in self.holders}
        surplus = len(self.holders) - min(self.group.count, len(indexes))
        if not surplus:
            return
        best = {a.index: a for a in sorted(self.holders, key=lambda allocation: allocation.live)}
        self.holders.sort(
            key=lambda a: (
                best[a.index] is a,
                a.status not in ("failed", "unknown"),
                not a.migrate,
                -a.index,
            )
        )
        for allocation in self.holders[:surplus]:
            self._stop(allocation)
        self.holders = sorted(self.holders[surplus:], key=lambda a: a.index)

    def _migrate(self) -> None:
        """A service's allocation moves. Batch work stops, and keeps its index as if finished."""
        leaving = [a for a in self.holders if a.migrate and a.live]
        if not leaving:
            return
        self.holders = [a for a in self.holders if not (a.migrate and a.live)]
        for allocation in leaving:
            stopped = stop(self.proposed, allocation, MIGRATING, replace_later=True)
            if self.job.is_batch and allocation.version == self.job.version:
                self.holders.append(stopped)
                self.updates.stop += 1
            else:
                self.vacancies.append(stopped)
                self.updates.migrate += 1

    def _update_in_place(self) -> list[Allocation]:
        """Update those that can stay, and return those that must be replaced."""
        older = list(filter(self.rollout.is_outdated, self.holders))
        outdated = [a for a in older if a.fingerprint != self.group.fingerprint]
        unchanged = [a for a in older if a.fingerprint == self.group.fingerprint]
        if unchanged:
            stays, rows = (
                may_stay(PlacementContext(self.proposed, self.group)),
                self.proposed.nodes.row,
            )
            for allocation in unchanged:
                (self.work.in_place if stays[rows[allocation.node_id]] else outdated).append(
                    allocation
                )
        self.updates.in_place = len(self.work.in_place)
        return sorted(outdated, key=lambda allocation: allocation.index)

    def _fill_vacancies(self) -> list[Request]:
        room = self.group.count - len(self.holders)
        taken = {allocation.index for allocation in self.holders}
        requests: list[Request] = []
        for gone in sorted(self.vacancies, key=lambda allocation: allocation.index):
            if gone.index in taken or len(requests) >= room:
                stop(self.proposed, gone, NOT_NEEDED)
                self.updates.migrate -= gone.migrate and self.updates.migrate > 0
            else:
                taken.add(gone.index)
                requests.append(Request(gone.index, gone))
        return requests

    def _reschedule(self, outdated: list[Allocation]) -> list[Request]:
        """Replace the failed whose delay is over, and set an evaluation for the rest."""
        requests, later, record = [], [], self.work.record
        for failed in [a for a in self.holders + self.canaries if self._is_out(a)]:
            due = self._due(failed)
            if due is None:
                continue
            if due.at > self.now + _SOON:
                if not failed.canary:
                    record.reschedule_at = min(due.at, record.reschedule_at or due.at)
                if failed.reschedule_at != due.at:
                    self.proposed.change.put(replace(failed, reschedule_at=due.at))
                    later.append(due.at)
                continue
            earlier = rescheduling.history(failed, self.group.reschedule, due)
            request = Request(failed.index, failed, failed.canary, earlier)
            if failed.canary:
                self.work.requests.append(request)
                continue
            self.holders.remove(failed)
            requests.append(request)
            if failed in outdated:
                outdated.remove(failed)
        self._follow_up(sorted(later))
        return requests

    def _is_out(self, allocation: Allocation) -> bool:
        """Whether it has failed, or is on a silent node and may be replaced meanwhile."""
        if allocation.status == "unknown":
            return self.group.disconnect is None or self.group.disconnect.replace
        return allocation.status == "failed" and not allocation.is_drained_batch

    def _due(self, failed: Allocation) -> Reschedule | None:
        if failed.force_reschedule:
            return Reschedule(self.now, failed.node_id, 0)
        deployment = self.rollout.deployment
        if deployment and deployment.status == "failed" and failed.deployment_id == deployment.id:
            return None
        return rescheduling.next_reschedule(failed, self.group.reschedule)

    def _follow_up(self, times: list[float]) -> None:
        while times:
            together = [time for time in times if time - times[0] < _SHARED]
            trigger = Trigger(self.job.key, "alloc-reschedule", self.job.priority, together[-1])
            self.proposed.change.put(trigger)
            times = times[len(together) :]

    def _start_canaries(self, outdated: list[Allocation]) -> None:
        rollout, wanted = self.rollout, self.rollout.policy.canary
        if not rollout.needs_canaries or not (outdated or rollout.awaits_promotion):
            return
        rollout.progress = replace(rollout.progress or Progress(0), desired_canaries=wanted)
        if rollout.is_halted:
            return
        named = {canary.index for canary in self.canaries}
        indexes = [allocation.index for allocation in outdated if allocation.index not in named]
        indexes += islice((i for i in self._free_indexes([]) if i not in named), wanted)
        new = [Request(index, canary=True) for index in indexes[: max(wanted - len(named), 0)]]
        self.work.requests += new
        self.updates.canary = len(new)

    def _replace_in_own_version(self, replacements: list[Request]) -> None:
        for request in replacements:
            assert request.previous is not None
            version = self.rollout.version_after(request.previous)
            if version.version == self.job.version:
                self.work.requests.append(request)
            else:
                self.work.older_requests.append((version, request))

    def _roll(self, outdated: list[Allocation], starting: int) -> None:
        allowance = self.rollout.allowance(self.holders, starting)
        self.work.requests += [Request(old.index, old) for old in outdated[:allowance]]
        self.updates.destructive = len(outdated[:allowance])
        for step in range(1, self.rollout.steps_at_once(self.holders, allowance)):
            if olds := outdated[step * allowance : (step + 1) * allowance]:
                self.work.later_steps.append([Request(old.index, old) for old in olds])

    def _within_quota(self, starting: int) -> int:
        """Those that cannot start must not hold up the replacements that would free their quota."""
        if (quota := self.proposed.quota) is None:
            return starting
        return quota.copies(PlacementContext(self.proposed, self.group).usage, starting)

    def _free_indexes(self, requests: list[Request]) -> Iterator[int]:
        taken = {holder.index for holder in self.holders} | {r.index for r in requests}
        return (index for index in count() if index not in taken)
