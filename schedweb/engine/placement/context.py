"""What one group asks of a node, and the ports, cores and devices that it would get there."""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice

import numpy as np
from msgspec.structs import replace

from schedweb.domain.allocation import (
    Allocation,
    AssignedDevice,
    Reschedule,
    Resources,
    TaskResources,
)
from schedweb.domain.job import Group, Job, Task
from schedweb.domain.value import Value
from schedweb.engine.placement import devices
from schedweb.engine.placement.allocation_counts import Which
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.state.arrays import Ints, Rows
from schedweb.engine.state.namespace_usage import Usage, is_gpu
from schedweb.engine.state.occupancy import CPU, Taken, by_rule
from schedweb.engine.state.ports import assign_ports


class Request(Value, frozen=True):
    """One allocation that is wanted."""

    index: int
    previous: Allocation | None = None
    canary: bool = False
    reschedules: tuple[Reschedule, ...] = ()
    displaces: bool = False  # `previous` only lends a canary its quota, and is owed a successor

    @property
    def replaces(self) -> Allocation | None:
        """A predecessor that still runs, and stops only if this one finds a node.

        One on a silent node is rescheduled without being stopped, as the node may return.
        """
        previous = self.previous
        if previous is None or (previous.status == "unknown" and self.reschedules):
            return None
        return previous if previous.live else None


def peak(tasks: Iterable[tuple[Task | TaskResources, int]]) -> int:
    """The most that the tasks take at once, given each one's amount."""
    before = during = after = 0
    for task, amount in tasks:
        before += amount * (task.hook == "prestart")
        during += amount * (
            task.hook in ("", "poststart") or (task.hook == "prestart" and task.sidecar)
        )
        after += amount * (task.hook == "poststop")
    return max(before, during, after)


class PlacementContext:
    """What rules and scores are given: one group, the request in hand and the proposed usage."""

    def __init__(self, proposed: ProposedUsage, group: Group, job: Job | None = None) -> None:
        """`job` is the version that the group belongs to, if not the one being decided."""
        self.proposed, self.nodes, self.group = proposed, proposed.nodes, group
        self.job = job or proposed.job
        self.policy = proposed.snapshot.policy_for(self.job)
        self.request = Request(0)  # the one now being placed
        tasks = group.tasks
        self.cpu = peak((task, task.cpu) for task in tasks if not task.cores)
        self.memory = peak((task, task.memory) for task in tasks)
        self.cores = sum(task.cores for task in tasks)
        self.ports = sorted(group.ports, key=lambda port: not port.static)
        self.device_matches = [
            devices.device_match(self.nodes, t.name, r) for t in tasks for r in t.devices
        ]

    @property
    def demand(self) -> dict[str, int]:
        device_count = sum(device_match.request.count for device_match in self.device_matches)
        return by_rule(
            self.cpu, self.memory, self.group.disk, len(self.ports), self.cores, device_count
        )

    @cached_property
    def usage(self) -> Usage:
        """What one allocation counts for against a quota, but for the cpu of its cores."""
        requests = (match.request for match in self.device_matches)
        return Usage(self.cpu, self.memory, sum(r.count for r in requests if is_gpu(r.name)))

    def cpu_on(self, rows: Rows | int) -> Ints:
        """What one more allocation is charged there. Cores go in order of id, each at its speed.

        A core that a node lacks counts as its slowest, which is the least that it could cost.
        """
        for row in self._uneven_among(rows):
            node, chosen = self.nodes[row], self._free_cores(row)[: self.cores]
            lacking = self.cores - len(chosen)
            self._cpu[row] = self.cpu + node.mhz_of(chosen) + lacking * node.slowest_core_mhz
        return self._cpu[rows]

    def copies_by_cpu(self, rows: Rows) -> Ints:
        """How many more allocations those nodes have the cpu for."""
        free = self.proposed.free(CPU, rows)
        copies = free // np.maximum(self.cpu_on(rows), 1)
        for at in np.flatnonzero(self._uneven[rows] >= 0):
            row = int(self._uneven[rows][at])
            node, cores, size = self.nodes[row], self._free_cores(row), self.cores
            if len(cores) >= size:
                starts = range(0, len(cores) - size + 1, size)
                costs = [self.cpu + node.mhz_of(cores[start : start + size]) for start in starts]
                copies[at] = np.count_nonzero(np.cumsum(costs) <= free[at])
        return copies

    @cached_property
    def _cpu(self) -> Ints:
        return self.cpu + self.cores * self.nodes.numbers("core_mhz", lambda node: node.core_mhz)

    @cached_property
    def _uneven(self) -> Ints:
        """For each node its own row if its cores differ in speed, or else -1."""
        differing = self.nodes.numbers("core_speeds", lambda node: len(node.core_speeds))
        return np.where(differing > 0, np.arange(len(differing)), -1)

    def _uneven_among(self, rows: Rows | int) -> list[int]:
        if not self.cores:
            return []
        found = np.atleast_1d(self._uneven[rows])
        return list(map(int, found[found >= 0]))

    def _free_cores(self, row: int) -> list[int]:
        taken = self.proposed.taken(row).cores
        return [core for core in self.nodes[row].cores if core not in taken]

    @property
    def is_older_version(self) -> bool:
        return self.job.version != self.proposed.job.version

    @property
    def may_evict(self) -> bool:
        return self.job.type in self.policy.preempt and not self.job.key.is_reservation

    def own(self, *, whole_job: bool = False, live: bool = True) -> Ints:
        """How many allocations of the group, or of the job, each node has."""
        which = Which(None if whole_job else self.group.name, live)
        return self.proposed.allocation_counts.column(which)

    def alike(self) -> Ints:
        """How many of the group's live allocations on each node run what this version does."""
        which = Which(self.group.name, live=True, fingerprint=self.group.fingerprint)
        return self.proposed.allocation_counts.column(which)

    def assign(self, row: int, port_offset: int) -> Resources:
        """The very ports, cores and devices for one allocation, on a node where it fits."""
        tasks, cpu, ports = self._tasks, self.cpu, []
        if self.cores or self.device_matches:
            tasks, cpu = self._exclusive(row), int(self.cpu_on(row))
        if self.ports:
            taken = self.proposed.taken(row).ports
            ports = assign_ports(self.nodes[row], self.ports, taken, port_offset)
        return Resources(cpu, self.memory, self.group.disk, tasks, tuple(ports))

    @cached_property
    def _tasks(self) -> tuple[TaskResources, ...]:
        burst = self.policy.oversubscribe_memory
        return tuple(
            TaskResources(t.name, t.cpu, t.memory, t.memory_max * burst, (), (), t.hook, t.sidecar)
            for t in self.group.tasks
        )

    def _exclusive(self, row: int) -> tuple[TaskResources, ...]:
        node, taken, claim = (
            self.nodes[row],
            self.proposed.taken(row),
            self.proposed.claims.get(row),
        )
        held = Taken([claim.hold.resources] if claim else []).devices
        given: dict[str, tuple[AssignedDevice, ...]] = {}
        in_use = set(taken.devices)
        picks = (
            devices.pick(self.device_matches, self.proposed, slice(row, row + 1))
            if self.device_matches
            else []
        )
        # Requests that name their instances go first, so that no other takes one of those.
        for device_match, pick in sorted(
            zip(self.device_matches, picks, strict=True),
            key=lambda pair: not pair[0].names_instances,
        ):
            group = node.devices[pick.slot[0]]
            free = [(group.name, id) for id in device_match.instances(group)]
            free = sorted(
                (each for each in free if each not in in_use), key=lambda d: d not in held
            )
            chosen = free[: device_match.request.count]
            in_use.update(chosen)
            device = AssignedDevice(group.name, tuple(id for _, id in chosen))
            given[device_match.task] = (*given.get(device_match.task, ()), device)

        free_cores = iter(self._free_cores(row))
        cores = {task.name: tuple(islice(free_cores, task.cores)) for task in self.group.tasks}
        return tuple(
            replace(
                plain,
                cpu=node.mhz_of(cores[task.name]) or task.cpu,
                cores=cores[task.name],
                devices=given.get(task.name, ()),
            )
            for task, plain in zip(self.group.tasks, self._tasks, strict=True)
        )
