"""Which allocations may move, and the cluster after a list of moves."""

from collections.abc import Iterable
from typing import NamedTuple

from schedweb.advice.fork import Fork
from schedweb.domain.allocation import Allocation
from schedweb.engine import Change, Snapshot, apply_with_effects, decide_move, immobility
from schedweb.explain.words import OutputValue, allocation_name

MAX_MOVES = 100

_PROTECTED = {
    "originator": "it is its job's originator",
    "opted-out": "it has opted out of preemption",
    "system": "it belongs to a system job",
}


class Step(NamedTuple):
    """One move: an allocation and its destination."""

    allocation: Allocation
    node_id: str

    def change(self, snapshot: Snapshot, now: float) -> Change:
        """Raises Refused if a rule forbids it."""
        old = self.allocation
        return decide_move(snapshot, old.job, old.id, self.node_id, now).change

    def applied(self, snapshot: Snapshot, now: float) -> Snapshot:
        """The cluster after this move, before the scheduler has reacted. Raises Refused."""
        return apply_with_effects(snapshot, self.change(snapshot, now), now).snapshot


class Move(OutputValue, frozen=True):
    allocation: str
    allocation_id: str
    job: str
    namespace: str
    group: str
    node: str
    node_id: str
    to: str
    to_id: str
    cpu: int
    memory: int
    starts_over: bool  # batch work loses what it has done

    @classmethod
    def of(cls, snapshot: Snapshot, step: Step) -> "Move":
        a = step.allocation
        source, target = snapshot.node(a.node_id), snapshot.node(step.node_id)
        name = allocation_name(a.job, a.group, a.index) if a.job.is_anonymous else a.name
        what = name, a.id, a.job.id, a.job.namespace, a.group
        where = source.name, source.id, target.name, target.id
        return cls(*what, *where, a.resources.cpu, a.resources.memory, a.job_type == "batch")


def pinned(snapshot: Snapshot, allocation: Allocation) -> str:
    """Why no plan moves an allocation, or "" if one may."""
    if not allocation.live:
        return "it is not running"
    if reason := _PROTECTED.get(allocation.victim_class) or immobility(snapshot, allocation):
        return reason
    if allocation.canary or allocation.migrate:
        return "it is a canary on trial" if allocation.canary else "a drain is moving it"
    group = snapshot.job(allocation.job).group(allocation.group)
    if group is None or group.sticky or any(v.sticky or v.per_alloc for v in group.volumes):
        return "its data is on its node"
    return ""


class MoveSimulator:
    """Tries plans on the baseline. Only allocations that the actual cluster has may move."""

    def __init__(self, actual: Snapshot, baseline: Fork) -> None:
        self.actual, self.baseline, self.start = actual, baseline, baseline.snapshot
        self._latest: tuple[tuple[Step, ...], Fork] | None = None
        # Machines take time, so no move may count on the room that another one frees.
        self.simultaneous = actual.policy.mode == "reported"
        if self.simultaneous:
            self.start = self.start.apply(Change(policy=actual.policy))

    def may_move(self, allocation: Allocation) -> bool:
        real = self.actual.allocations_of(allocation.job).get(allocation.id)
        return real is not None and not pinned(self.actual, real) and allocation.live

    def after(self, steps: tuple[Step, ...]) -> Fork:
        """The fork after those moves. It is cached, so branch it before changing it."""
        if self._latest is None or self._latest[0] != steps:
            fork = Fork(self.start, self.baseline.now, self.baseline.deadline)
            self._latest = steps, apply_moves(fork, steps)
        return self._latest[1]


def apply_moves(fork: Fork, steps: Iterable[Step]) -> Fork:
    """Make all the moves and let the new allocations start, and only then run the scheduler."""
    for step in steps:
        fork.apply(step.change(fork.snapshot, fork.now))
    if fork.snapshot.policy.mode != "simulated":
        fork.apply(Change(policy=fork.snapshot.policy.simulated()))
    fork.run()
    return fork
