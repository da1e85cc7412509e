"""Write allocations as Nomad's documents."""

from collections.abc import Sequence

from schedweb.domain.allocation import Allocation, AssignedPort, Resources, TaskResources
from schedweb.formats.nomad.wire import Document, nanoseconds, timestamp

_TASK_STATES = {"pending": "pending", "running": "running", "unknown": "running"}


def allocation_stub(
    allocation: Allocation,
    node_name: str,
    *,
    resources: bool = True,
    task_states: bool = True,
    evicted: Sequence[str] = (),
) -> Document:
    """An entry of `GET /v1/allocations`. `evicted` are the ids of those that made room for it."""
    return {
        "ID": allocation.id,
        "Name": allocation.name,
        "Namespace": allocation.job.namespace,
        "JobID": allocation.job.id,
        "JobType": allocation.job_type,
        "JobVersion": allocation.version,
        "TaskGroup": allocation.group,
        "NodeID": allocation.node_id,
        "NodeName": node_name,
        "EvalID": allocation.evaluation_id,
        "FollowupEvalID": "",
        "DesiredStatus": allocation.desired,
        "DesiredDescription": allocation.reason,
        "DesiredTransition": {
            "Migrate": allocation.migrate or None,
            "ForceReschedule": allocation.force_reschedule or None,
        },
        "ClientStatus": allocation.status,
        "ClientDescription": "",
        "DeploymentStatus": _deployment_status(allocation),
        "RescheduleTracker": _reschedule_tracker(allocation),
        "NextAllocation": allocation.next_id,
        "PreemptedAllocations": list(evicted) or None,
        "PreemptedByAllocation": allocation.evicted_by,
        "AllocatedResources": _allocated(allocation.resources) if resources else None,
        "TaskStates": _task_states(allocation) if task_states else None,
        "CreateTime": nanoseconds(allocation.created_at),
        "ModifyTime": nanoseconds(allocation.ended_at or allocation.created_at),
    }


def allocation_document(
    allocation: Allocation,
    node_name: str,
    *,
    job: Document,
    metrics: Document | None = None,
    evicted: Sequence[str] = (),
) -> Document:
    """The answer to `GET /v1/allocation/:id`. `job` is the job at the allocation's version."""
    held = allocation.resources
    return allocation_stub(allocation, node_name, evicted=evicted) | {
        "Job": job,
        "Metrics": metrics or {},
        "DeploymentID": allocation.deployment_id,
        "PreviousAllocation": allocation.previous_id,
        # The nomad command still reads these older forms.
        "Resources": _flat(held.cpu, held.memory, held.disk),
        "SharedResources": _flat(0, 0, held.disk),
        "TaskResources": {
            task.name: _flat(task.cpu, task.memory, 0) | {"MemoryMaxMB": task.memory_max}
            for task in held.tasks
        },
    }


def _flat(cpu: int, memory: int, disk: int) -> Document:
    return {"CPU": cpu, "MemoryMB": memory, "DiskMB": disk}


def _allocated(resources: Resources) -> Document:
    ports = resources.ports
    return {
        "Tasks": {task.name: _task_resources(task) for task in resources.tasks},
        "TaskLifecycles": {
            task.name: {"Hook": task.hook, "Sidecar": task.sidecar} if task.hook else None
            for task in resources.tasks
        },
        "Shared": {
            "DiskMB": resources.disk,
            "Ports": [_port(port) | {"HostIP": port.ip} for port in ports] or None,
            "Networks": [_network(ports)] if ports else None,
        },
    }


def _task_resources(task: TaskResources) -> Document:
    devices = [
        dict(zip(("Vendor", "Type", "Name"), device.name.split("/", 2), strict=True))
        | {"DeviceIDs": list(device.ids)}
        for device in task.devices
    ]
    return {
        "Cpu": {"CpuShares": task.cpu, "ReservedCores": list(task.cores) or None},
        "Memory": {"MemoryMB": task.memory, "MemoryMaxMB": task.memory_max},
        "Devices": devices or None,
        "Networks": None,
    }


def _network(ports: Sequence[AssignedPort]) -> Document:
    def listed(static: bool) -> list[Document]:
        return [_port(p) | {"HostNetwork": p.host_network} for p in ports if p.static == static]

    return {"IP": ports[0].ip, "ReservedPorts": listed(True), "DynamicPorts": listed(False)}


def _port(port: AssignedPort) -> Document:
    return {"Label": port.label, "Value": port.value, "To": port.to}


def _deployment_status(allocation: Allocation) -> Document | None:
    if allocation.healthy is None and not allocation.canary:
        return None
    return {"Healthy": allocation.healthy, "Canary": allocation.canary}


def _reschedule_tracker(allocation: Allocation) -> Document | None:
    events = [
        {
            "RescheduleTime": nanoseconds(event.at),
            "PrevNodeID": event.node_id,
            "Delay": nanoseconds(event.delay),
        }
        for event in allocation.reschedules
    ]
    return {"Events": events} if events else None


def _task_states(allocation: Allocation) -> Document:
    state = {
        "State": _TASK_STATES.get(allocation.status, "dead"),
        "Failed": allocation.status == "failed",
        "StartedAt": timestamp(None if allocation.status == "pending" else allocation.created_at),
        "FinishedAt": timestamp(allocation.ended_at),
        "Restarts": 0,
        "Events": [],
    }
    return {task.name: dict(state) for task in allocation.resources.tasks}
