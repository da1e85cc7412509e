"""Read Nomad's allocations: the list with `resources=true`, or whole documents."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from schedweb.domain.allocation import (
    ENDED,
    Allocation,
    AssignedDevice,
    AssignedPort,
    Reschedule,
    Resources,
    TaskResources,
    VictimClass,
    victim_class,
)
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import Job, JobKey
from schedweb.engine import peak
from schedweb.formats.nomad import allocation_wire as wire
from schedweb.formats.nomad.wire import read_each

_INDEX = re.compile(r"\[([0-9]{1,9})\]$")


class Listed(NamedTuple):
    allocation: Allocation
    modify_index: int


def read_allocations(
    documents: Iterable[msgspec.Raw], jobs: Iterable[Job], deployments: Iterable[Deployment] = ()
) -> list[Listed]:
    """The jobs, in any versions that are known, give what the engine needs and the list lacks."""
    return read_each(documents, "allocation", wire.Allocation, _Context(jobs, deployments).listed)


class _Context:
    def __init__(self, jobs: Iterable[Job], deployments: Iterable[Deployment]) -> None:
        self._versions = {(job.key, job.version): job for job in jobs}
        self._newest = {key: job for (key, _), job in sorted(self._versions.items())}
        self._deployments = {(one.job, one.version): one for one in deployments}

    def listed(self, document: wire.Allocation) -> Listed:
        key, status = JobKey(document.Namespace, document.JobID), document.ClientStatus or "pending"
        version = document.Job.Version if document.Job else document.JobVersion
        job = self._versions.get((key, version)) or self._newest.get(key)
        group = job.group(document.TaskGroup) if job else None
        job_type = job.type if job else document.JobType or (document.Job or wire.JobHeading()).Type
        index = int(match[1]) if (match := _INDEX.search(document.Name)) else 0
        by_type: VictimClass = "system" if job_type in ("system", "sysbatch") else "ordinary"
        health = document.DeploymentStatus or wire.Health()
        transition = document.DesiredTransition or wire.Transition()
        allocation = Allocation(
            id=document.ID,
            job=key,
            group=document.TaskGroup,
            index=index,
            node_id=document.NodeID,
            resources=_resources(document),
            version=version,
            # Nomad updates in place at once. One left on an older version awaits replacement.
            fingerprint=group.fingerprint if job and group and job.version == version else "",
            job_type=job_type,
            priority=job.priority if job else 50,
            victim_class=victim_class(job, group, index) if job and group else by_type,
            created_at=document.CreateTime / 1e9,
            evaluation_id=document.EvalID,
            previous_id=document.PreviousAllocation or "",
            reschedules=_reschedules(document.RescheduleTracker),
            desired=document.DesiredStatus,
            reason=document.DesiredDescription or "",
            status=status,
            ended_at=document.ModifyTime / 1e9 if status in ENDED else None,
            unknown_since=document.ModifyTime / 1e9 if status == "unknown" else None,
            deployment_id=document.DeploymentID or self._deployment_id(key, version, document),
            canary=bool(health.Canary),
            healthy=health.Healthy,
            migrate=bool(transition.Migrate),
            force_reschedule=bool(transition.ForceReschedule),
            evicted_by=document.PreemptedByAllocation or "",
            evicted_at=document.ModifyTime / 1e9 if document.DesiredStatus == "evict" else None,
            next_id=document.NextAllocation or "",
        )
        # Nomad owes these nothing: it fills a gap in the count, whatever left it.
        is_stopped = allocation.desired != "run" and not allocation.is_drained_batch
        if is_stopped or (allocation.ended and not group):
            allocation = msgspec.structs.replace(allocation, retired=True)
        return Listed(allocation, document.ModifyIndex)

    def _deployment_id(self, key: JobKey, version: int, document: wire.Allocation) -> str:
        deployment = self._deployments.get((key, version))
        return deployment.id if deployment and document.TaskGroup in deployment.groups else ""


def _reschedules(tracker: wire.Tracker | None) -> tuple[Reschedule, ...]:
    events = tracker.Events or () if tracker else ()
    return tuple(Reschedule(e.RescheduleTime / 1e9, e.PrevNodeID, e.Delay / 1e9) for e in events)


def _resources(document: wire.Allocation) -> Resources:
    held = document.AllocatedResources
    if held is None:
        if document.ClientStatus in ENDED:
            return Resources(0, 0, 0)
        raise ValueError("AllocatedResources is missing. List allocations with resources=true.")
    lifecycles, shared = held.TaskLifecycles or {}, held.Shared or wire.SharedSizes()
    tasks = tuple(
        _task(name, task, lifecycles.get(name) or wire.Lifecycle())
        for name, task in (held.Tasks or {}).items()
    )
    pinned = sum(task.cpu for task in tasks if task.cores)  # cores are held for the whole time
    return Resources(
        cpu=pinned + peak((task, task.cpu) for task in tasks if not task.cores),
        memory=peak((task, task.memory) for task in tasks),
        disk=shared.DiskMB,
        tasks=tasks,
        ports=_ports(shared, (held.Tasks or {}).values()),
    )


def _task(name: str, task: wire.Task, lifecycle: wire.Lifecycle) -> TaskResources:
    cpu, memory = task.Cpu or wire.Processor(), task.Memory or wire.MemorySize()
    return TaskResources(
        name=name,
        cpu=cpu.CpuShares,
        memory=memory.MemoryMB,
        memory_max=memory.MemoryMaxMB,
        cores=tuple(cpu.ReservedCores or ()),
        devices=tuple(
            AssignedDevice(f"{one.Vendor}/{one.Type}/{one.Name}", tuple(one.DeviceIDs or ()))
            for one in task.Devices or ()
        ),
        hook=lifecycle.Hook,
        sidecar=lifecycle.Sidecar,
    )


def _ports(shared: wire.SharedSizes, tasks: Iterable[wire.Task]) -> tuple[AssignedPort, ...]:
    """`Ports` has each port's own address. Only `Networks` says which were static."""
    by_label = {port.label: port for port in _network_ports(shared.Networks)}
    for port in shared.Ports or ():
        known = by_label.get(port.Label) or AssignedPort(port.Label, "", port.Value, port.To)
        by_label[port.Label] = msgspec.structs.replace(known, ip=port.HostIP or known.ip)
    return (*by_label.values(), *(port for task in tasks for port in _network_ports(task.Networks)))


def _network_ports(networks: list[wire.Network] | None) -> Iterator[AssignedPort]:
    for network in networks or ():
        for ports, static in ((network.ReservedPorts, True), (network.DynamicPorts, False)):
            for port in ports or ():
                name = port.HostNetwork or "default"
                yield AssignedPort(port.Label, network.IP, port.Value, port.To, name, static)
