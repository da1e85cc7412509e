"""Service and batch groups, which want `count` allocations wherever they fit."""

from collections.abc import Iterator
from itertools import count, islice

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation, Reschedule
from schedweb.domain.deployment import Deployment, Progress
from schedweb.domain.job import Group
from schedweb.domain.queue import Trigger
from schedweb.engine.fit import may_stay
from schedweb.engine.ledger import Ledger
from schedweb.engine.reconcile import rescheduling
from schedweb.engine.reconcile.steps import MIGRATING, NOT_NEEDED, Work, stop, update_allowance
from schedweb.engine.record import GroupRecord
from schedweb.engine.seeker import Request, Seeker

_SOON = 1.0  # a reschedule that is due within this goes now
_SHARED = 5.0  # those due within this of each other share an evaluation


class CountedGroup:
    """A *holder* has one of the group's indexes: it runs, has finished, or failed for good or for
    now. A *vacancy* is an allocation that is gone and is owed a replacement.
    """

    def __init__(
        self, ledger: Ledger, group: Group, deployment: Deployment | None, now: float
    ) -> None:
        """`deployment` is that of the job's version, unless it has succeeded."""
        self.ledger, self.job, self.group, self.now = ledger, ledger.job, group, now
        self.deployment = deployment
        self.progress = deployment.groups.get(group.name) if deployment else None
        self.work = Work(group, GroupRecord(group.name, group.count, line=group.lines.get("")))
        self.updates = self.work.record.updates
        self.holders: list[Allocation] = []
        self.canaries: list[Allocation] = []
        self.vacancies: list[Allocation] = []
        self._gone = ("lost",) if self.job.is_batch else ("lost", "complete")
        self.withheld = 0  # batch allocations that a drain has just stopped

    def reconcile(self, allocations: list[Allocation]) -> Work:
        for allocation in allocations:
            self._sort(allocation)
        self._stop_surplus()
        self._migrate()
        outdated = self._update_in_place()
        replacements = self._fill_vacancies() + self._reschedule(outdated)
        self._start_canaries(outdated)
        self.work.record.outdated = sum(allocation.live for allocation in outdated)

        halted = self.deployment is not None and self.deployment.status != "running"
        on_trial = self.progress is not None and self.progress.awaits_promotion
        missing = self.group.count - len(self.holders) - len(replacements) - self.withheld
        new = [
            Request(index) for index in islice(self._free_indexes(replacements), max(missing, 0))
        ]
        if self.progress is None and self.group.update:
            self.progress = Progress(0)
        if self.progress and not self.progress.desired:
            total = len(outdated) + len(self.work.in_place) + len(replacements) + len(new)
            self.progress = replace(self.progress, desired=total)
        self.work.progress = self.progress

        if on_trial:
            self.work.fallback_requests = replacements
        elif halted:
            self.work.requests += replacements
        else:
            self._roll(outdated, starting=len(replacements + new))
            self.work.requests += replacements + new
            self.updates.place += len(new)
        self.updates.place += len(replacements) - self.updates.migrate
        touched = self.updates.destructive + self.updates.in_place
        self.updates.ignore += len(self.holders) + len(self.canaries) - touched
        return self.work

    def _sort(self, allocation: Allocation) -> None:
        if allocation.version < self.job.version and self.job.is_batch and allocation.ended:
            stop(self.ledger, allocation, NOT_NEEDED)  # a new version runs again
            self.updates.ignore += 1
        elif allocation.canary and not self._is_on_trial(allocation):
            failed = allocation.desired == "run" and allocation.status == "failed"
            self._stop(
                replace(allocation, desired="stop", reason=NOT_NEEDED) if failed else allocation
            )
        elif allocation.desired != "run" or allocation.status in self._gone:
            self.vacancies.append(allocation)
        else:
            (self.canaries if allocation.canary else self.holders).append(allocation)

    def _is_on_trial(self, canary: Allocation) -> bool:
        """Whether a canary can still be promoted. One that cannot is dropped, and made anew."""
        deployment = self.deployment
        if not deployment or not deployment.active or canary.deployment_id != deployment.id:
            return False
        return (canary.live and not canary.migrate) or canary.status == "failed"

    def _stop(self, allocation: Allocation) -> None:
        self.updates.stop += allocation.live
        stop(self.ledger, allocation, NOT_NEEDED)

    def _stop_surplus(self) -> None:
        """First go those that a promoted canary doubles, then the migrating, then the highest."""
        newest = {allocation.index: allocation for allocation in self.holders}
        surplus = len(self.holders) - min(self.group.count, len(newest))
        if not surplus:
            return
        self.holders.sort(key=lambda a: (newest[a.index] is a, not a.migrate, -a.index))
        for allocation in self.holders[:surplus]:
            self._stop(allocation)
        self.holders = sorted(self.holders[surplus:], key=lambda a: a.index)

    def _migrate(self) -> None:
        for allocation in [a for a in self.holders if a.migrate and a.live]:
            self.holders.remove(allocation)
            stopped = stop(self.ledger, allocation, MIGRATING, replace_later=not self.job.is_batch)
            if self.job.is_batch:
                self.withheld += 1
                self.updates.stop += 1
            else:
                self.vacancies.append(stopped)
                self.updates.migrate += 1

    def _update_in_place(self) -> list[Allocation]:
        """Update those that can stay, and return those that must be replaced."""
        older = [a for a in self.holders if a.version != self.job.version]
        outdated = [a for a in older if a.fingerprint != self.group.fingerprint]
        unchanged = [a for a in older if a.fingerprint == self.group.fingerprint and a.live]
        if unchanged:
            stays, rows = may_stay(Seeker(self.ledger, self.group)), self.ledger.nodes.row
            for allocation in unchanged:
                (self.work.in_place if stays[rows[allocation.node_id]] else outdated).append(
                    allocation
                )
        self.updates.in_place = len(self.work.in_place)
        return sorted(outdated, key=lambda allocation: allocation.index)

    def _fill_vacancies(self) -> list[Request]:
        room = self.group.count - len(self.holders) - self.withheld
        taken = {allocation.index for allocation in self.holders}
        requests: list[Request] = []
        for gone in sorted(self.vacancies, key=lambda allocation: allocation.index):
            if gone.index in taken or len(requests) >= room:
                stop(self.ledger, gone, NOT_NEEDED)
                self.updates.migrate -= gone.migrate and self.updates.migrate > 0
            else:
                taken.add(gone.index)
                requests.append(Request(gone.index, gone, reschedules=gone.reschedules))
        return requests

    def _reschedule(self, outdated: list[Allocation]) -> list[Request]:
        """Replace the failed whose delay is over, and set an evaluation for the rest."""
        requests, later = [], []
        for failed in [a for a in self.holders + self.canaries if a.status == "failed"]:
            due = self._due(failed)
            if due is None:
                continue
            if due.at > self.now + _SOON:
                if failed.reschedule_at != due.at:
                    self.ledger.change.put(replace(failed, reschedule_at=due.at))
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

    def _due(self, failed: Allocation) -> Reschedule | None:
        if failed.force_reschedule:
            return Reschedule(self.now, failed.node_id, 0)
        deployment = self.deployment
        if deployment and deployment.status == "failed" and failed.deployment_id == deployment.id:
            return None
        return rescheduling.next_reschedule(failed, self.group.reschedule)

    def _follow_up(self, times: list[float]) -> None:
        while times:
            together = [time for time in times if time - times[0] < _SHARED]
            trigger = Trigger(self.job.key, "alloc-reschedule", self.job.priority, together[-1])
            self.ledger.change.put(trigger)
            times = times[len(together) :]

    def _start_canaries(self, outdated: list[Allocation]) -> None:
        wanted = self.group.update.canary if self.group.update else 0
        on_trial = self.progress and self.progress.awaits_promotion
        if not (outdated or on_trial) or not wanted or (self.progress and self.progress.promoted):
            return
        self.progress = replace(self.progress or Progress(0), desired_canaries=wanted)
        if self.deployment and self.deployment.status != "running":
            return
        named = {canary.index for canary in self.canaries}
        indexes = [allocation.index for allocation in outdated if allocation.index not in named]
        indexes += islice((i for i in self._free_indexes([]) if i not in named), wanted)
        new = [Request(index, canary=True) for index in indexes[: max(wanted - len(named), 0)]]
        self.work.requests += new
        self.updates.canary = len(new)

    def _roll(self, outdated: list[Allocation], starting: int) -> None:
        allowance = update_allowance(self.group, self.holders, self.deployment)
        if self.group.update:
            allowance = max(allowance - starting, 0)
        self.work.requests += [Request(old.index, old) for old in outdated[:allowance]]
        self.updates.destructive = len(outdated[:allowance])

    def _free_indexes(self, requests: list[Request]) -> Iterator[int]:
        taken = {holder.index for holder in self.holders} | {r.index for r in requests}
        return (index for index in count() if index not in taken)
