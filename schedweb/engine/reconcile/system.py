"""System and sysbatch groups, which want one allocation on every node that suits them."""

import math

import numpy as np
from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment, Progress
from schedweb.domain.job import Group
from schedweb.engine.arrays import ALL, Mask
from schedweb.engine.fit import may_stay, passing, suiting
from schedweb.engine.ledger import Ledger
from schedweb.engine.placer import UPDATED, Placer
from schedweb.engine.reconcile.steps import NOT_NEEDED, Work, stop, update_allowance
from schedweb.engine.record import GroupRecord
from schedweb.engine.rules.datacenter import Datacenter
from schedweb.engine.rules.pool import Pool
from schedweb.engine.seeker import Request, Seeker

TAINTED = "alloc not needed as node is tainted"
_NEW = Request(0)


class SystemGroup:
    def __init__(self, ledger: Ledger, group: Group, deployment: Deployment | None) -> None:
        """`deployment` is that of the job's version, unless it has succeeded."""
        self.ledger, self.job, self.group, self.deployment = ledger, ledger.job, group, deployment
        self.seeker = Seeker(ledger, group)
        self.work = Work(group, GroupRecord(group.name, line=group.lines.get("")))
        self.work.progress = deployment.groups.get(group.name) if deployment else None
        self.updates = self.work.record.updates
        self.covered = np.zeros(len(ledger.nodes), np.bool_)
        self.previous: dict[int, Request] = {}  # by row: the request that follows one that is gone
        scope = [check for rule in (Pool(), Datacenter()) for check in rule.judge(self.seeker, ALL)]
        self._in_scope = passing(scope) & (group.count > 0)

    def reconcile(self, allocations: list[Allocation]) -> Work:
        """Stop and update what is there. `cover` then places what is missing."""
        running = [a for a in allocations[::-1] if self._keeps_its_node(a)][::-1]
        older = [a for a in running if a.version != self.job.version]
        outdated = self._update_in_place(older) if older else []
        outdated.sort(key=lambda allocation: self.ledger.nodes.row[allocation.node_id])
        self.work.record.outdated = len(outdated)
        if self.group.update and not self.work.progress:
            self.work.progress = Progress(0)
        allowance, canary = self._pace(running, outdated)
        for old in outdated[:allowance]:
            row = self.ledger.nodes.row[old.node_id]
            stopped = stop(self.ledger, old, UPDATED, replace_later=True)
            self.covered[row], self.previous[row] = False, Request(0, stopped, canary)
            self.updates.destructive += 1
        self.updates.ignore = int(self.covered.sum()) - self.updates.in_place
        return self.work

    def _keeps_its_node(self, allocation: Allocation) -> bool:
        row = self.ledger.row_of(allocation)
        if row is None or self.covered[row] or not self._in_scope[row]:
            self._stop(allocation, NOT_NEEDED)
        elif allocation.live and allocation.migrate:
            self._stop(allocation, TAINTED)
        elif allocation.live:
            self.covered[row] = True
            return True
        elif self._has_had_its_run(allocation):
            self.covered[row] = True
        elif row in self.previous or not self.ledger.nodes.ready[row]:
            stop(self.ledger, allocation, NOT_NEEDED)
        else:
            self.previous[row] = Request(0, allocation)
        return False

    def _has_had_its_run(self, allocation: Allocation) -> bool:
        finished = allocation.desired == "run" and allocation.status != "lost"
        return self.job.is_batch and finished and allocation.fingerprint == self.group.fingerprint

    def _stop(self, allocation: Allocation, reason: str) -> None:
        self.updates.stop += allocation.live
        stop(self.ledger, allocation, reason)

    def _update_in_place(self, older: list[Allocation]) -> list[Allocation]:
        """Update those that can stay, stop those whose node no longer suits, return the rest."""
        suits, stays = suiting(self.seeker), may_stay(self.seeker)
        outdated = []
        for allocation in older:
            row = self.ledger.nodes.row[allocation.node_id]
            if not suits[row]:
                self._stop(allocation, NOT_NEEDED)
                self.covered[row] = False
            elif allocation.fingerprint == self.group.fingerprint and stays[row]:
                self.work.in_place.append(allocation)
            else:
                outdated.append(allocation)
        self.updates.in_place = len(self.work.in_place)
        return outdated

    def _pace(self, running: list[Allocation], outdated: list[Allocation]) -> tuple[int, bool]:
        """How many outdated allocations to replace now, and whether with canaries."""
        update, progress = self.group.update, self.work.progress
        allowance = update_allowance(self.group, running, self.deployment)
        if not (update and update.canary and progress and outdated) or progress.promoted:
            return allowance, False
        share = math.ceil(update.canary * len(outdated) / 100)
        wanted = progress.desired_canaries or min(share, update.max_parallel)
        self.work.progress = replace(progress, desired_canaries=wanted)
        started = sum(a.canary and a.version == self.job.version for a in running)
        started += sum(r.previous.reason == UPDATED for r in self.previous.values() if r.previous)
        return min(allowance, max(wanted - started, 0)), True

    def cover(self, placer: Placer) -> None:
        """Place an allocation on every suitable node that lacks one, evicting where it must."""
        record = self.work.record
        record.covered = self.covered
        if not self.group.count:
            return
        checks = placer.look()
        suitable = passing(checks, shortages=False) & ~self.covered
        if (suitable & ~passing(checks)).any() and self.ledger.lift_placeholders():
            checks = placer.look()
        assert record.ranking is not None
        best_first = record.ranking.rows[suitable[record.ranking.rows]].tolist()
        for row in dict.fromkeys(best_first + np.flatnonzero(suitable).tolist()):
            self.covered[row] = placer.place_on(row, self.previous.get(row, _NEW)) is not None

        short: Mask = suitable & ~self.covered
        if short.any():
            checks = placer.look()
            short &= passing(
                checks, shortages=False
            )  # less those that a distinct_property shut out
            record.checks = checks  # so that every missing node has its reason
        record.placed, record.unplaced = int(self.covered.sum()), int(short.sum())
        record.wanted = record.placed + record.unplaced
        self.updates.place = max(len(record.choices) - self.updates.destructive, 0)
        if record.unplaced or not record.placed:
            placer.record_failure(checks, among=short)
