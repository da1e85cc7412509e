"""What differs between a cluster and its fork, allocation by allocation."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import count, islice

import numpy as np

from schedweb.advice.fork import Fork
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Group, Job, JobKey
from schedweb.engine import Snapshot, queries


@dataclass(slots=True)
class GroupEffects:
    """What happened to one group's allocations. Those that ended have their last values."""

    job: JobKey
    group: str
    replaced: list[tuple[Allocation, Allocation]] = field(default_factory=list)
    placed: list[Allocation] = field(default_factory=list)
    stopped: list[Allocation] = field(default_factory=list)  # and no longer wanted
    displaced: list[Allocation] = field(default_factory=list)  # still wanted, but unplaced
    unplaced: list[int] = field(default_factory=list)  # indexes, newly wanted and never placed
    uncovered: list[str] = field(default_factory=list)  # node ids, likewise for a system job

    @property
    def short(self) -> int:
        return len(self.displaced) + len(self.unplaced) + len(self.uncovered)


def shortfalls(before: Snapshot, fork: Fork) -> dict[tuple[JobKey, str], int]:
    """How many allocations each group lacks that it did not lack before."""
    found = {(e.job, e.group): e.short for e in group_effects(before, fork) if e.short}
    return found | {(key, g): n for key, lost in fork.unevaluated.items() for g, n in lost.items()}


def group_effects(
    before: Snapshot, fork: Fork, submitted: Collection[JobKey] = ()
) -> Iterator[GroupEffects]:
    """What a job in `submitted` lacks counts in full, whether or not it was waiting before."""
    gone: dict[tuple[JobKey, str], list[Allocation]] = defaultdict(list)
    new: dict[tuple[JobKey, str], list[Allocation]] = defaultdict(list)
    touched = (a for a in fork.history.values() if a.job not in fork.unevaluated)
    for allocation in sorted(touched, key=lambda a: (a.index, a.node_id)):
        earlier = before.allocations_of(allocation.job).get(allocation.id)
        if earlier is None and allocation.live:
            new[allocation.job, allocation.group].append(allocation)
        elif earlier and earlier.is_serving and not allocation.is_serving:
            gone[allocation.job, allocation.group].append(allocation)

    after = fork.snapshot
    decided = {decision.job for decision in fork.decisions} & after.waiting.keys()
    waiting = {(key, g.name) for key in decided & after.jobs.keys() for g in after.job(key).groups}
    for key, name in sorted(gone.keys() | new.keys() | waiting):
        effects = GroupEffects(key, name)
        job = after.jobs.get(key)
        _pair(effects, gone[key, name], new[key, name])
        if job and not job.stopped and (group := job.group(name)):
            find = _find_uncovered if job.is_system else _find_unplaced
            find(effects, None if key in submitted else before, after, job, group)
        yield effects


def counted_allocations(snapshot: Snapshot, job: Job, group: str) -> list[Allocation]:
    """The allocations that count toward a group: running, finished, or left to fail."""
    return [
        a
        for a in snapshot.allocations_of(job.key).values()
        if a.group == group and a.desired == "run" and not (a.retired or a.next_id or a.canary)
        if a.is_serving or a.status == "failed" or (job.is_batch and a.status == "complete")
    ]


def _pair(effects: GroupEffects, gone: list[Allocation], new: list[Allocation]) -> None:
    """Match each ended allocation with its successor: by index, or in a system job by node."""

    def slot(allocation: Allocation) -> object:
        is_system = allocation.job_type in ("system", "sysbatch")
        return allocation.node_id if is_system else (allocation.index, allocation.canary)

    successors: dict[object, list[Allocation]] = defaultdict(list)
    for allocation in new:
        successors[slot(allocation)].append(allocation)
    for old in gone:
        if successors[slot(old)]:
            effects.replaced.append((old, successors[slot(old)].pop()))
        else:
            effects.stopped.append(old)
    effects.placed = [allocation for left in successors.values() for allocation in left]


def _find_unplaced(
    effects: GroupEffects, before: Snapshot | None, after: Snapshot, job: Job, group: Group
) -> None:
    present = counted_allocations(after, job, group.name)
    short = group.count - len(present)
    if short <= 0:
        return
    owed = [a for a in effects.stopped if not a.canary and (not a.retired or a.migrate)]
    effects.displaced = owed[:short]
    displaced = {allocation.id for allocation in effects.displaced}
    effects.stopped = [a for a in effects.stopped if a.id not in displaced]

    gained = sum(not allocation.canary for allocation in effects.placed)
    lacked = max(_lacking(before, job.key, group.name) - gained, 0) if before else 0
    taken = {allocation.index for allocation in present + effects.displaced}
    free = (index for index in count() if index not in taken)
    effects.unplaced = list(islice(free, short - len(displaced)))[lacked:]


def _lacking(snapshot: Snapshot, key: JobKey, name: str) -> int:
    job = snapshot.jobs.get(key)
    group = job.group(name) if job and not job.stopped else None
    return group.count - len(counted_allocations(snapshot, job, name)) if job and group else 0


def _find_uncovered(
    effects: GroupEffects, before: Snapshot | None, after: Snapshot, job: Job, group: Group
) -> None:
    short = _uncovered_nodes(after, job.key, group.name)
    effects.displaced = [a for a in effects.stopped if a.node_id in short]
    effects.stopped = [a for a in effects.stopped if a.node_id not in short]
    if short and before:
        short -= _uncovered_nodes(before, job.key, group.name)
    effects.uncovered = sorted(short - {allocation.node_id for allocation in effects.displaced})


def _uncovered_nodes(snapshot: Snapshot, key: JobKey, name: str) -> set[str]:
    """The nodes that suit a waiting system group and have no allocation of it."""
    waiting, job = snapshot.waiting.get(key), snapshot.jobs.get(key)
    group = job.group(name) if job else None
    if not (waiting and job and group) or all(each.name != name for each in waiting.groups):
        return set()
    suits = np.flatnonzero(queries.suitable_nodes(snapshot, job, group))
    covered = {allocation.node_id for allocation in counted_allocations(snapshot, job, name)}
    return {snapshot.nodes[row].id for row in suits.tolist()} - covered
