"""Advancing drains: services move a few at a time, batch work may finish, system jobs go last."""

from collections import defaultdict
from collections.abc import Container

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.queue import Trigger
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot


def advance(snapshot: Snapshot, now: float, only: Container[JobKey] | None = None) -> Change:
    """Given `only`, no other job can have gained the health to let more of its allocations go."""
    change = Change()
    leaving: list[Allocation] = []
    paced: dict[tuple[JobKey, str], list[Allocation]] = defaultdict(list)
    for node in snapshot.nodes.draining:
        assert node.drain is not None
        present = snapshot.occupancy(node.id).allocations
        ordinary = [a for a in present if a.job_type != "system"]
        overdue = node.drain.deadline is not None and node.drain.deadline <= now
        if overdue or not ordinary:
            leaving += ordinary if node.drain.ignore_system_jobs else present
            change.put(replace(node, drain=None))
            continue
        for allocation in ordinary if only is None else [a for a in ordinary if a.job in only]:
            if allocation.job_type == "service" and allocation.live and not allocation.migrate:
                paced[allocation.job, allocation.group].append(allocation)

    moving = {allocation.id for allocation in leaving}
    for (key, group), candidates in paced.items():
        candidates.sort(key=lambda allocation: (allocation.index, allocation.id))
        serving = [allocation for allocation in candidates if not allocation.canary]
        leaving += [allocation for allocation in candidates if allocation.canary]
        leaving += serving[: _allowance(snapshot, key, group, moving)]
    priorities: dict[JobKey, int] = {}
    for allocation in leaving:
        if allocation.live and not allocation.migrate:
            change.put(replace(allocation, migrate=True))
            priorities[allocation.job] = allocation.priority
    change.put(*(Trigger(key, "node-drain", priorities[key]) for key in sorted(priorities)))
    return change


def _allowance(snapshot: Snapshot, key: JobKey, name: str, moving: set[str]) -> int:
    """How many more may move while the group keeps `count - max_parallel` that have a health.

    Canaries do not count, since their version is not yet trusted to serve.
    """
    job = snapshot.jobs.get(key)
    group = job.group(name) if job else None
    if group is None:
        return 0  # they are about to be stopped anyway
    staying = [
        a
        for a in snapshot.allocations_of(key).values()
        if a.group == name
        and a.is_serving
        and a.healthy is not None
        and not (a.migrate or a.canary)
        and a.id not in moving
    ]
    return max(len(staying) - (group.count - group.migrate_max_parallel), 0)
