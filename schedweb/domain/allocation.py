"""One copy of a group on one node, and what it was given there."""

from typing import Literal

from schedweb.domain.job import Group, Job, JobKey, JobType
from schedweb.domain.value import Value

Desired = Literal["run", "stop", "evict"]
Status = Literal["pending", "running", "complete", "failed", "lost", "unknown"]
VictimClass = Literal["ordinary", "opted-out", "originator", "system"]

VICTIM_CLASSES: tuple[VictimClass, ...] = ("ordinary", "opted-out", "originator", "system")
ENDED = frozenset({"complete", "failed", "lost"})


def victim_class(job: Job, group: Group, index: int) -> VictimClass:
    """The class of a group's allocation, which says how late it is evicted."""
    if job.is_system:
        return "system"
    if group.originator and index == 0:
        return "originator"
    return "ordinary" if group.preemptible else "opted-out"


class AssignedPort(Value, frozen=True):
    label: str
    ip: str
    value: int
    to: int = 0
    host_network: str = "default"
    static: bool = False


class AssignedDevice(Value, frozen=True):
    name: str  # vendor/type/model
    ids: tuple[str, ...]


class TaskResources(Value, frozen=True):
    name: str
    cpu: int
    memory: int
    memory_max: int = 0
    cores: tuple[int, ...] = ()
    devices: tuple[AssignedDevice, ...] = ()
    hook: str = ""
    sidecar: bool = False


class Resources(Value, frozen=True):
    """`cpu` and `memory` are the peak over the tasks' lifecycle, which is what takes room."""

    cpu: int
    memory: int
    disk: int
    tasks: tuple[TaskResources, ...] = ()
    ports: tuple[AssignedPort, ...] = ()

    @property
    def cores(self) -> list[int]:
        return [core for task in self.tasks for core in task.cores]

    @property
    def devices(self) -> list[tuple[str, str]]:
        """Each instance, as its model's name and its id."""
        return [(d.name, id) for task in self.tasks for d in task.devices for id in d.ids]


class Reschedule(Value, frozen=True):
    """An earlier failure in an allocation's line of predecessors."""

    at: float
    node_id: str
    delay: float


class Allocation(Value, frozen=True):
    """`desired` is what the scheduler wants of it, and `status` what its machine last said."""

    id: str
    job: JobKey
    group: str
    index: int
    node_id: str
    resources: Resources
    version: int = 0
    fingerprint: str = ""  # its group's, at that version
    job_type: JobType = "service"
    priority: int = 50
    victim_class: VictimClass = "ordinary"
    created_at: float = 0
    evaluation_id: str = ""  # the evaluation that placed it
    choice: int | None = None  # its place among the choices in that record's group
    score: float = 0  # its node's, kept only where a `disconnect` block may ask for it
    previous_id: str = ""  # the allocation that it replaces
    reservation: str = ""  # the reservation whose room it took
    hold_id: str = ""
    reschedules: tuple[Reschedule, ...] = ()
    follows_exit: bool = False  # its predecessor should have run for ever, and ended by itself

    desired: Desired = "run"
    reason: str = ""  # why it is not wanted any more
    status: Status = "pending"
    ended_at: float | None = None
    unknown_since: float | None = None  # when its node fell silent, while it is waited for
    deployment_id: str = ""
    canary: bool = False  # until it is promoted
    healthy: bool | None = None
    migrate: bool = False  # a drain has asked for it to move
    reschedule_at: float | None = None
    force_reschedule: bool = False
    evicted_by: str = ""  # an allocation's id
    evicted_in: str = ""  # an evaluation's id
    evicted_at: float | None = None  # only where Nomad evicted it
    next_id: str = ""  # the allocation that replaces it
    retired: bool = False  # no replacement is owed for it
    keeps_volumes: bool = False  # though retired, it still ties its index to its sticky volumes

    @property
    def name(self) -> str:
        return f"{self.job.id}.{self.group}[{self.index}]"

    @property
    def ended(self) -> bool:
        """Whether its node is done with it. Until then it takes room, wanted or not."""
        return self.status in ENDED

    @property
    def live(self) -> bool:
        return self.desired == "run" and self.status not in ENDED

    @property
    def is_serving(self) -> bool:
        """Whether it is live, and not on a node that has fallen silent."""
        return self.live and self.status != "unknown"

    @property
    def has_exited(self) -> bool:
        """Whether it should run for ever, and ended by itself with no failure."""
        is_wanted = self.desired == "run" and self.job_type in ("service", "system")
        return is_wanted and self.status == "complete"

    @property
    def is_current(self) -> bool:
        """Whether it still counts for its job: it runs, has finished or is to be replaced."""
        return not self.retired and not self.next_id

    @property
    def is_drained_batch(self) -> bool:
        """Whether it is batch work that a drain stopped, which its version does not run again."""
        return self.job_type in ("batch", "sysbatch") and self.migrate and self.desired == "stop"

    @property
    def is_history(self) -> bool:
        """Whether it can no longer bear on any decision, so that snapshots leave it out."""
        return self.status in ENDED and bool(
            self.next_id or (self.retired and not self.keeps_volumes)
        )
