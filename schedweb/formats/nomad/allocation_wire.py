"""The parts of Nomad's allocation document that are read."""

from typing import Literal

from schedweb.domain.allocation import Desired, Status
from schedweb.domain.job import JobType
from schedweb.formats.nomad.wire import Amount, PortNumber, Wire


class Port(Wire):
    Label: str = ""
    Value: PortNumber = 0
    To: int = 0
    HostIP: str = ""
    HostNetwork: str = ""


class Network(Wire):
    IP: str = ""
    ReservedPorts: list[Port] | None = None
    DynamicPorts: list[Port] | None = None


class Processor(Wire):
    CpuShares: Amount = 0
    ReservedCores: list[Amount] | None = None


class MemorySize(Wire):
    MemoryMB: Amount = 0
    MemoryMaxMB: int = 0


class DeviceGroup(Wire):
    Vendor: str
    Type: str
    Name: str
    DeviceIDs: list[str] | None = None


class Task(Wire):
    Cpu: Processor | None = None
    Memory: MemorySize | None = None
    Devices: list[DeviceGroup] | None = None
    Networks: list[Network] | None = None  # where ports were asked for before Nomad 0.12


class Lifecycle(Wire):
    Hook: str = ""
    Sidecar: bool = False


class SharedSizes(Wire):
    DiskMB: Amount = 0
    Networks: list[Network] | None = None
    Ports: list[Port] | None = None


class Resources(Wire):
    Tasks: dict[str, Task] | None = None
    TaskLifecycles: dict[str, Lifecycle | None] | None = None
    Shared: SharedSizes | None = None


class Health(Wire):
    Healthy: bool | None = None
    Canary: bool | None = None


class Transition(Wire):
    Migrate: bool | None = None
    ForceReschedule: bool | None = None


class Reschedule(Wire):
    RescheduleTime: int = 0
    PrevNodeID: str = ""
    Delay: int = 0


class Tracker(Wire):
    Events: list[Reschedule] | None = None


class JobHeading(Wire):
    Version: Amount = 0
    Type: JobType = "service"


class Allocation(Wire):
    ID: str
    JobID: str
    TaskGroup: str
    NodeID: str
    DesiredStatus: Desired
    ClientStatus: Literal[Status, ""]
    Name: str = ""
    Namespace: str = "default"
    JobVersion: Amount = 0
    JobType: Literal["service", "batch", "system", "sysbatch", ""] = ""
    Job: JobHeading | None = None  # a whole document has this in place of the two above
    EvalID: str = ""
    DesiredDescription: str | None = None
    DesiredTransition: Transition | None = None
    DeploymentID: str | None = None
    DeploymentStatus: Health | None = None
    RescheduleTracker: Tracker | None = None
    PreviousAllocation: str | None = None
    NextAllocation: str | None = None
    PreemptedByAllocation: str | None = None
    AllocatedResources: Resources | None = None
    CreateTime: int = 0
    ModifyTime: int = 0
    ModifyIndex: int = 0
