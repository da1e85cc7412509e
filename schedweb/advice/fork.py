"""A copy of a cluster on which changes are made and all their consequences are evaluated.

A fork's clock stands still, so that no periodic launch or timeout is reported as the effect of a
change.
"""

from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from schedweb.advice.budget import check_time
from schedweb.advice.outages import GroupKey, interrupted_by
from schedweb.domain.job import JobKey
from schedweb.domain.queue import Trigger
from schedweb.engine import (
    Change,
    Decision,
    Simulation,
    Snapshot,
    caveats,
    deployments,
    group_counts,
    waking,
)
from schedweb.engine.record.entries import Caveat, Record
from schedweb.explain.caveats import clauses

_MOMENT = 0.001  # ids are seeded by the time, so each fork starts a little after its parent


class Fork(Simulation):
    """A simulation that advice may alter freely. Past its deadline it raises OutOfTime."""

    def __init__(self, snapshot: Snapshot, now: float, deadline: float | None = None) -> None:
        super().__init__(snapshot, now + _MOMENT, deadline)
        self.overdue: set[str] = set()  # allocations still on a node at its drain's deadline
        self.interrupted: set[GroupKey] = set()  # had nothing running at some moment
        # Jobs that had no room and were not evaluated, with the allocations that each group lost.
        self.unevaluated: dict[JobKey, Mapping[str, int]] = {}
        self.caveats: list[Caveat] = caveats.of_cluster(snapshot)  # of all its decisions

    @classmethod
    def at_rest(
        cls,
        snapshot: Snapshot,
        now: float,
        deadline: float | None = None,
        pending: Iterable[JobKey] = (),
        *,
        is_loaded: bool = False,
    ) -> "Fork":
        """The cluster as a simulated one, after the scheduler has done all that is due.

        `pending` names the work whose evaluations are still in the cluster's queue. A cluster
        that `is_loaded` from a file or an address has no queue, so all short work is evaluated.
        """
        fork = cls(snapshot, now, deadline)
        change = Change.of(*(_trigger(snapshot, key) for key in pending))
        if snapshot.policy.mode != "simulated":
            change.policy = snapshot.policy.simulated()
        if (
            is_loaded or snapshot.policy.mode == "mirror"
        ):  # our scheduler has not yet tried this work
            change.put(*map(waking.wake, snapshot.waiting.values()))
            change.put(*(_trigger(snapshot, key) for key in _short_of_their_count(snapshot)))
        fork.apply(change)
        fork.run()
        return fork

    def branch(self) -> "Fork":
        """A fork of this one, with no decisions or history of its own yet."""
        return Fork(self.snapshot, self.now, self.deadline)

    def apply(self, change: Change) -> Change:
        check_time(self.deadline)
        before, whole = self.snapshot, super().apply(change)
        self.interrupted.update(interrupted_by(whole.allocations.values(), before, self.snapshot))
        return whole

    def keep(self, decision: Decision) -> None:
        """Drop the per-node columns of a decision that fits: advice explains only shortfalls."""
        if decision.record.fits:
            for group in decision.record.groups:
                group.checks = group.ranking = None
        self.caveats += [each for each in decision.record.caveats if each not in self.caveats]
        super().keep(decision)

    @property
    def not_known(self) -> list[str]:
        """Why what was placed here might not be placed in the real cluster."""
        return clauses(self.caveats, "not-known")

    def doubts_about(self, groups: Iterable[tuple[JobKey, str]]) -> list[str]:
        """As `not_known`, for placing those groups, whether or not this fork has done so."""
        found = []
        for key, name in dict.fromkeys(groups):
            job = self.snapshot.jobs.get(key)
            if job and (group := job.group(name)):
                found += caveats.of_cluster(self.snapshot)
                found += caveats.of_group(self.snapshot, job, group)
        return clauses(found, "not-known")

    def finish(self, *, promote: Collection[JobKey] = (), drains: Collection[str] = ()) -> None:
        """Evaluate until nothing is due, and complete rollouts and drains.

        The canaries of the jobs in `promote` are promoted once they are healthy. Then the drains of
        the nodes in `drains` reach their deadlines, earliest first.
        """
        self.run()
        while change := self._promotion(promote) or self._next_deadline(drains):
            for node_id in change.nodes:
                self.overdue.update(a.id for a in self.snapshot.occupancy(node_id).allocations)
            self.apply(change)
            self.run()

    def last_record(self, key: JobKey) -> Record | None:
        """The record of this fork's latest decision for a job or reservation."""
        return next((d.record for d in reversed(self.decisions) if d.job == key), None)

    def _promotion(self, keys: Collection[JobKey]) -> Change | None:
        for key in keys:
            deployment = self.snapshot.deployments.get(key)
            if deployment and deployment.status == "running":
                with_canaries = [p for p in deployment.groups.values() if p.awaits_promotion]
                if with_canaries and all(p.healthy >= p.desired_canaries for p in with_canaries):
                    return deployments.promote(self.snapshot, key)
        return None

    def _next_deadline(self, node_ids: Collection[str]) -> Change | None:
        due = [
            (node.drain.deadline, replace(node, drain=replace(node.drain, deadline=self.now)))
            for node in self.snapshot.nodes.draining
            if node.id in node_ids and node.drain and node.drain.deadline is not None
        ]
        first = min((deadline for deadline, _ in due), default=None)
        return Change.of(*(node for deadline, node in due if deadline == first))


def _trigger(snapshot: Snapshot, key: JobKey) -> Trigger:
    subject = snapshot.reservations.get(key.id) if key.is_reservation else snapshot.jobs.get(key)
    return Trigger(key, "job-register", subject.priority if subject else 50)


def _short_of_their_count(snapshot: Snapshot) -> Iterable[JobKey]:
    for key, job in snapshot.jobs.items():
        if job.finished or job.stopped:
            continue
        counts = group_counts(snapshot, job).values()
        if job.is_system or any(c.placed + c.failed < c.wanted for c in counts):
            yield key
