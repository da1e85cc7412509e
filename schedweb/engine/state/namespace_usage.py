"""What each namespace has of the resources that quotas and fair share count."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from schedweb.domain.allocation import Allocation, Resources
from schedweb.domain.job import JobKey
from schedweb.domain.reservation import Hold
from schedweb.engine.state.occupancy_map import OccupancyMap


class Usage(NamedTuple):
    """An amount of each of `QUOTA_RESOURCES`."""

    cpu: int = 0
    memory: int = 0
    gpus: int = 0

    @classmethod
    def of(cls, resources: Resources) -> "Usage":
        devices = (device for task in resources.tasks for device in task.devices)
        return cls(
            resources.cpu, resources.memory, sum(len(d.ids) for d in devices if is_gpu(d.name))
        )

    def plus(self, other: "Usage", times: int = 1) -> "Usage":
        return Usage(
            self.cpu + times * other.cpu,
            self.memory + times * other.memory,
            self.gpus + times * other.gpus,
        )


NOTHING = Usage()


def is_gpu(name: str) -> bool:
    """For a device named as type, vendor/type or vendor/type/model."""
    return name.split("/")[:2][-1] == "gpu"


def total(amounts: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*amounts, strict=True)))


def unused(hold: Hold, neighbours: Iterable[Allocation]) -> Usage:
    """The part of a hold that is not already counted as its owners' allocations."""
    drawn = total(Usage.of(a.resources) for a in neighbours if a.hold_id == hold.id and a.live)
    return Usage(*(max(amount, 0) for amount in Usage.of(hold.resources).plus(drawn, -1)))


class AllocatedUsage(NamedTuple):
    """What live allocations take, by namespace. One that is only stopping does not count."""

    totals: Mapping[str, Usage]
    by_job: Mapping[str, Mapping[JobKey, Usage]]


class LatestUsage:
    """The usage last added up for any of the snapshots that descend from one.

    As with `LatestColumns`, only the nodes that differ are read again, and only when asked.
    """

    def __init__(self) -> None:
        self._latest = AllocatedUsage({}, {}), OccupancyMap()  # replaced whole: threads share it

    def of(self, occupancies: OccupancyMap) -> AllocatedUsage:
        usage, earlier = self._latest
        if earlier is occupancies:
            return usage
        steps: Counter[tuple[JobKey, Usage]] = Counter()
        for node_id in occupancies.differences(earlier):
            was, now = ({id(a): a for a in m[node_id].allocations} for m in (earlier, occupancies))
            for step, ours, theirs in ((-1, was, now), (1, now, was)):
                for allocation in (ours[key] for key in ours.keys() - theirs.keys()):
                    if allocation.live:
                        steps[allocation.job, Usage.of(allocation.resources)] += step
        totals = dict(usage.totals)
        changed = {
            name: dict(usage.by_job.get(name, {})) for name in {k.namespace for k, _ in steps}
        }
        for (key, amounts), step in steps.items():
            totals[key.namespace] = totals.get(key.namespace, NOTHING).plus(amounts, step)
            jobs = changed[key.namespace]
            if any(after := jobs.pop(key, NOTHING).plus(amounts, step)):
                jobs[key] = after
        usage = AllocatedUsage(totals, {**usage.by_job, **changed})
        self._latest = usage, occupancies
        return usage
