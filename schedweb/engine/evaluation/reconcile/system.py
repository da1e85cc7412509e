"""System and sysbatch groups, which want one allocation on every node that suits them."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Progress
from schedweb.domain.job import Job
from schedweb.engine.evaluation.reconcile.steps import NOT_NEEDED, Work, stop
from schedweb.engine.evaluation.rollout import Rollout
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.fit import feasible_nodes, may_stay, passing, worth_waiting_for
from schedweb.engine.placement.placer import UPDATED, Placer
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.placement.rules import judge
from schedweb.engine.placement.rules.datacenter import Datacenter
from schedweb.engine.placement.rules.pool import Pool
from schedweb.engine.record.entries import GroupRecord, HeldRollout
from schedweb.engine.state.arrays import ALL, Mask
from schedweb.engine.state.namespace_usage import Usage, total

TAINTED = "alloc not needed as node is tainted"
_NEW = Request(0)


def has_had_its_run(allocation: Allocation, fingerprint: str) -> bool:
    """Whether it is a sysbatch allocation that its node need not run again."""
    finished = allocation.desired == "run" and allocation.status in ("complete", "failed")
    is_over = allocation.job_type == "sysbatch" and (finished or allocation.is_drained_batch)
    return is_over and allocation.fingerprint == fingerprint


class SystemGroup:
    """`reconcile` stops what is not wanted and updates what can stay; `cover` places the rest."""

    def __init__(self, proposed: ProposedUsage, rollout: Rollout) -> None:
        self.proposed, self.rollout = proposed, rollout
        self.job, self.group = proposed.job, rollout.group
        self.context = PlacementContext(proposed, self.group)
        self.work = Work(rollout, GroupRecord(self.group.name, line=self.group.lines.get("")))
        self.updates = self.work.record.updates
        self.covered = np.zeros(len(proposed.nodes), np.bool_)
        self.previous: dict[int, Allocation] = {}  # by row: one that is gone, and is owed another
        self._current: list[Allocation] = []
        self._outdated: list[Allocation] = []  # in the order in which they are replaced
        self._untried = 0  # the nodes that lack the group, and are left to the next part
        scope = [
            check for rule in (Pool(), Datacenter()) for check in rule.judge(self.context, ALL)
        ]
        # Nomad stops the old allocation before it looks for room, and does not take that back.
        self._stops_without_room = proposed.snapshot.policy.predicts_nomad
        self._in_scope = passing(scope) & (self.group.count > 0)

    def reconcile(self, allocations: list[Allocation]) -> Work:
        running = [a for a in allocations[::-1] if self._keeps_its_node(a)][::-1]
        older = [a for a in running if a.version != self.job.version]
        self._outdated = self._update_in_place(older) if older else []
        self._outdated.sort(key=lambda a: (not a.canary, self.proposed.nodes.row[a.node_id]))
        self._current = running + list(self.previous.values())
        self.work.record.outdated = len(self._outdated)
        if self.group.update and not self.rollout.progress:
            self.rollout.progress = Progress(0, desired_canaries=self._canaries_wanted())
        self._withdraw_failed_canaries(running)
        return self.work

    def _keeps_its_node(self, allocation: Allocation) -> bool:
        row = self.proposed.row_of(allocation)
        if row is None or self.covered[row] or not self._in_scope[row]:
            self._stop(allocation, NOT_NEEDED)
        elif allocation.live and allocation.migrate:
            self._stop(allocation, TAINTED, replace_later=self.job.is_batch)
        elif allocation.live:
            self.covered[row] = True
            return True
        elif has_had_its_run(allocation, self.group.fingerprint):
            self.covered[row] = True
        elif row in self.previous or not self.proposed.nodes.ready[row]:
            stop(self.proposed, allocation, NOT_NEEDED)
        else:
            self.previous[row] = allocation
        return False

    def _stop(self, allocation: Allocation, reason: str, *, replace_later: bool = False) -> None:
        self.updates.stop += allocation.live
        stop(self.proposed, allocation, reason, replace_later=replace_later)

    def _update_in_place(self, older: list[Allocation]) -> list[Allocation]:
        """Update those that can stay, stop those whose node no longer suits, return the rest."""
        suits, stays = feasible_nodes(self.context), may_stay(self.context)
        outdated = []
        for allocation in older:
            row = self.proposed.nodes.row[allocation.node_id]
            is_same = allocation.fingerprint == self.group.fingerprint and not allocation.canary
            if not suits[row] and not self.rollout.is_halted:
                self._stop(allocation, NOT_NEEDED)
                self.covered[row] = False
            elif is_same and stays[row]:
                self.work.in_place.append(allocation)
            else:
                outdated.append(allocation)
        self.updates.in_place = len(self.work.in_place)
        return outdated

    def _canaries_wanted(self) -> int:
        """A share of the outdated. An earlier version's unpromoted canaries are all replaced."""
        policy, outdated = self.rollout.policy, self._outdated
        superseded = sum(allocation.canary for allocation in outdated)
        # Where the other nodes already run what this version asks for, it needs no trial.
        is_proven = superseded == len(outdated) and bool(self.work.in_place)
        if not self.rollout.needs_canaries or is_proven:
            return 0
        share = math.ceil(policy.canary * len(outdated) / 100)
        return max(min(share, policy.max_parallel), superseded)

    def _withdraw_failed_canaries(self, running: list[Allocation]) -> None:
        """Their nodes go back to the version that the others run, if that is still known."""
        canaries = [a for a in running if a.canary and a.version == self.job.version]
        failed = [canary for canary in canaries if not self.rollout.is_on_trial(canary)]
        if failed and self.rollout.version_beside(self._current) is not self.job:
            for canary in failed:
                self._stop(canary, NOT_NEEDED)
                self.covered[self.proposed.nodes.row[canary.node_id]] = False

    def cover(self, placer_for: Callable[[Job], Placer]) -> None:
        """Place an allocation on every suitable node that lacks one, evicting where it must."""
        record = self.work.record
        record.covered = self.covered
        if not self.group.count or self.job.finished:
            return
        placer = placer_for(self.job)
        untouched = int(self.covered.sum()) - self.updates.in_place
        by_version = self._requests(self._open_rows(placer))
        newest = by_version.pop(self.job.version, (self.job, {}))[1]
        lacking = self._place(placer, newest)
        placed = [request for row, request in newest.items() if self.covered[row]]
        stuck = self._replace_outdated(placer, placed)
        self.updates.ignore = untouched - self.updates.destructive
        self.updates.place = len(placed)
        self._record_shortfall(placer, lacking, stuck)
        if self._stops_without_room:
            for old in stuck:
                self._stop(old, UPDATED)
            record.stopped_for_update, record.kept = len(stuck), 0
            record.outdated -= len(stuck)
        for version, requests in by_version.values():
            self._cover_with_older(placer_for(version), requests)

        record.placed = int(self.covered.sum())
        record.wanted = record.placed + record.unplaced + self._untried
        record.postponed += self._untried
        if not record.wanted:
            placer.record_failure(placer.look(), among=False)
        if progress := self.rollout.progress:
            desired = record.placed + record.kept + self._untried
            canaries = min(progress.desired_canaries, max(desired, 1))
            self.rollout.progress = replace(progress, desired=desired, desired_canaries=canaries)

    def _open_rows(self, placer: Placer) -> list[int]:
        """The suitable nodes that lack the group, the best first."""
        checks = placer.look()
        suitable = worth_waiting_for(checks) & ~self.covered
        if (suitable & ~passing(checks)).any() and self.proposed.lift_placeholders():
            placer.look()
        ranking = placer.record.ranking
        assert ranking is not None
        best_first = ranking.rows[suitable[ranking.rows]].tolist()
        return list(dict.fromkeys(best_first + np.flatnonzero(suitable).tolist()))

    def _requests(self, rows: list[int]) -> dict[int, tuple[Job, dict[int, Request]]]:
        """What each of those nodes is to get, by version and then by row."""
        by_version: dict[int, tuple[Job, dict[int, Request]]] = {}
        usual, canaries = self.rollout.version_beside(self._current), self._canaries_missing()
        if canaries and self._stops_without_room:
            usual = self.job  # Nomad does not bring back what it stopped for a canary
        for row in rows:
            version, previous = usual, self.previous.get(row)
            # A canary returns on its own node, and takes a new one only if none is left to replace.
            is_canary = canaries > 0 and (previous.canary if previous else not self._outdated)
            if is_canary:
                version, canaries = self.job, canaries - 1
            elif previous and not previous.canary:
                version = self.rollout.version_after(previous)
            request = Request(0, previous, is_canary) if previous or is_canary else _NEW
            by_version.setdefault(version.version, (version, {}))[1][row] = request
        return by_version

    def _canaries_missing(self) -> int:
        progress = self.rollout.progress
        if not progress or not progress.awaits_promotion or self.rollout.is_halted:
            return 0
        started = sum(a.live and a.canary and self.rollout.is_on_trial(a) for a in self._current)
        return max(progress.desired_canaries - started, 0)

    def _place(self, placer: Placer, requests: dict[int, Request]) -> Mask:
        """Return the nodes that were left without."""
        lacking = np.zeros_like(self.covered)
        for done, (row, request) in enumerate(requests.items()):
            if placer.part_is_full():
                self._untried += len(requests) - done
                break
            placed = placer.place_on(row, request) is not None
            (self.covered if placed else lacking)[row] = True
        return lacking

    def _replace_outdated(self, placer: Placer, placed: list[Request]) -> list[Allocation]:
        """Take the rollout's next step. Return those that run on for lack of room."""
        running = [allocation for allocation in self._current if allocation.live]
        allowance = self.rollout.allowance(running, sum(bool(r.previous) for r in placed))
        as_canaries = self.rollout.awaits_promotion
        canaries = self._canaries_missing() - sum(request.canary for request in placed)
        if as_canaries:
            allowance = min(allowance, canaries)
        steps = 1 if as_canaries else self.rollout.steps_at_once(running, allowance)
        stuck: list[Allocation] = []
        olds = self._without_room_first() if self._stops_without_room else self._outdated
        for done, old in enumerate(olds):
            if (left := allowance * steps - self.updates.destructive) <= 0:
                break
            if placer.part_is_full():
                self.work.record.postponed = min(left, len(olds) - done)
                break
            row = self.proposed.nodes.row[old.node_id]
            self.proposed.release(old)
            if placer.replace_on(row, Request(0, old, as_canaries)):
                self.updates.destructive += 1
                continue
            lacks_only_room = placer.suits(row)
            self.proposed.add(old, row)
            if lacks_only_room:
                stuck.append(old)
            else:  # a distinct_property of the new version shuts its node out
                self._stop(old, NOT_NEEDED)
                self.covered[row] = False
                self.work.record.outdated -= 1
        if steps > 1:
            self.work.record.steps = max(math.ceil(self.updates.destructive / allowance), 1)
        # Once the canaries have found nodes, nothing else is due before the promotion.
        return [] if as_canaries and self.updates.destructive >= canaries else stuck

    def _without_room_first(self) -> list[Allocation]:
        """Nomad's rollout goes on past each one that it stops, so one step shows them all."""
        if not self._outdated:
            return []
        row = self.proposed.nodes.row
        for old in self._outdated:
            self.proposed.release(old)
        fits = passing(judge(self.context, ALL))
        for old in self._outdated:
            self.proposed.add(old, row[old.node_id])
        return sorted(self._outdated, key=lambda old: bool(fits[row[old.node_id]]))

    def _record_shortfall(self, placer: Placer, lacking: Mask, stuck: list[Allocation]) -> None:
        """Judged as the attempts were: without the allocations that are to be replaced."""
        if not stuck and not lacking.any():
            return
        record, rows = self.work.record, [self.proposed.nodes.row[old.node_id] for old in stuck]
        with self._each_released(dict(zip(rows, stuck, strict=True))):
            record.checks = checks = placer.look()  # so that every missing node has its reason
            lacking &= worth_waiting_for(checks)  # less those that a distinct_property shut out
            lacking[rows], self.covered[rows] = True, False
            record.unplaced, record.kept = int(lacking.sum()), len(stuck)
            if record.unplaced:
                placer.record_failure(checks, among=lacking)
        if stuck and record.over_quota and self.group.update:
            record.held_rollout = HeldRollout(self.group.update.progress_deadline)

    @contextmanager
    def _each_released(self, by_row: dict[int, Allocation]) -> Iterator[None]:
        """Each frees its room and its quota, but only for its own node."""
        quota = self.proposed.quota
        for old in by_row.values():
            self.proposed.release(old)
        freed = {row: Usage.of(old.resources) for row, old in by_row.items() if not old.hold_id}
        if quota:
            quota.predecessors, quota.used = freed, quota.used.plus(total(freed.values()))
        yield
        if quota:
            quota.predecessors, quota.used = {}, quota.used.plus(total(freed.values()), -1)
        for row, old in by_row.items():
            self.proposed.add(old, row)

    def _cover_with_older(self, placer: Placer, requests: dict[int, Request]) -> None:
        suitable = worth_waiting_for(placer.look())
        requests = {row: request for row, request in requests.items() if suitable[row]}
        lacking = self._place(placer, requests)
        self.updates.place += int(self.covered[list(requests)].sum())
        if lacking.any():
            checks = placer.look()
            lacking &= worth_waiting_for(checks)
        if lacking.any():
            placer.record_failure(checks, among=lacking)
            self.work.record.unplaced += int(lacking.sum())
