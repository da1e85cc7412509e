"""A job as the scheduler sees it: validated, with its defaults and implicit constraints.

`line` and `lines` point into the job's source, and are absent where it has none. `lines` is keyed
by the attribute's or block's name in the job file, with "" for the block itself.
Durations are seconds; cpu is MHz; memory and disk are MB.
"""

from typing import Literal, NamedTuple

from msgspec.structs import fields

from schedweb.domain.value import Value

JobType = Literal["service", "batch", "system", "sysbatch"]

ALL_POOLS = "all"
MAX_ALLOCATIONS = 50_000
DEFAULT_MAX_PRIORITY = 100
MAX_PRIORITY = 2**15 - 2  # the most that a cluster's limit can be raised to
# Far beyond any machine, and small enough that sums and products stay inside 64 bits.
MAX_AMOUNT = 10**12  # MHz or MB
MAX_UNITS = 100_000  # cores or devices
_RESERVATIONS = "/reservations"  # no job can have this namespace
ANONYMOUS = "/other-"  # begins each alias that a reader is given for another namespace's names


def is_alias(name: str) -> bool:
    return name.startswith(ANONYMOUS)


class JobKey(NamedTuple):
    """Names what an evaluation is about: a job, or a reservation, which is placed like one."""

    namespace: str
    id: str

    @classmethod
    def of_reservation(cls, name: str) -> "JobKey":
        return cls(_RESERVATIONS, name)

    @property
    def is_reservation(self) -> bool:
        return self.namespace == _RESERVATIONS

    @property
    def is_anonymous(self) -> bool:
        """Whether it stands for work whose name the reader must not learn."""
        return is_alias(self.id if self.is_reservation else self.namespace)


class Constraint(Value, frozen=True):
    attribute: str = ""
    operator: str = "="
    value: str = ""
    line: int | None = None
    implied_by: str = ""  # the block that made the server add it, such as "vault"

    def __str__(self) -> str:
        return " ".join(part for part in (self.attribute, self.operator, self.value) if part)


class Affinity(Value, frozen=True):
    attribute: str
    operator: str = "="
    value: str = ""
    weight: int = 50
    line: int | None = None


class SpreadTarget(Value, frozen=True):
    value: str
    percent: int


class Spread(Value, frozen=True):
    attribute: str
    weight: int = 50
    targets: tuple[SpreadTarget, ...] = ()
    line: int | None = None


class Port(Value, frozen=True):
    label: str
    static: int = 0  # 0 asks for a dynamic port
    to: int = 0
    host_network: str = "default"
    ignore_collision: bool = False
    line: int | None = None


class VolumeRequest(Value, frozen=True):
    """A group's `volume` block."""

    name: str
    source: str
    read_only: bool = False
    per_alloc: bool = False
    sticky: bool = False
    line: int | None = None
    access_mode: str = ""
    attachment_mode: str = ""

    def source_for(self, index: int) -> str:
        """The volume that the allocation with that index needs."""
        return f"{self.source}[{index}]" if self.per_alloc else self.source


class DeviceRequest(Value, frozen=True):
    name: str  # type, vendor/type or vendor/type/model
    count: int = 1
    constraints: tuple[Constraint, ...] = ()
    affinities: tuple[Affinity, ...] = ()
    line: int | None = None


class Task(Value, frozen=True):
    name: str
    driver: str
    cpu: int = 100
    cores: int = 0
    memory: int = 300  # with `resources.secrets`
    memory_max: int = 0
    hook: Literal["", "prestart", "poststart", "poststop"] = ""
    sidecar: bool = False
    constraints: tuple[Constraint, ...] = ()
    affinities: tuple[Affinity, ...] = ()
    devices: tuple[DeviceRequest, ...] = ()
    lines: dict[str, int] = {}  # "", driver, resources, cpu, cores, memory
    numa: bool = False  # it requires NUMA affinity, which is not modelled


class UpdatePolicy(Value, frozen=True):
    max_parallel: int = 1
    canary: int = 0  # a percentage in a system job
    auto_revert: bool = False
    auto_promote: bool = False
    progress_deadline: float = 600


class ReschedulePolicy(Value, frozen=True):
    attempts: int = 0
    interval: float = 0
    delay: float = 30
    delay_function: Literal["constant", "exponential", "fibonacci"] = "exponential"
    max_delay: float = 3600
    unlimited: bool = True


class Disconnect(Value, frozen=True):
    """What becomes of a group's running allocations when their node falls silent."""

    lost_after: float  # until then they are `unknown`, and keep their room
    replace: bool = True  # if not, they stay unknown and unreplaced until the node returns
    reconcile: str = "best_score"  # which then runs on: the original or its replacement


class Group(Value, frozen=True):
    """Tasks that are placed together on one node, `count` times."""

    name: str
    tasks: tuple[Task, ...]
    count: int = 1
    constraints: tuple[Constraint, ...] = ()
    affinities: tuple[Affinity, ...] = ()
    spreads: tuple[Spread, ...] = ()
    network_mode: str = ""  # empty without a network block
    ports: tuple[Port, ...] = ()
    volumes: tuple[VolumeRequest, ...] = ()  # of type host
    csi_volumes: tuple[VolumeRequest, ...] = ()
    disk: int = 300
    sticky: bool = False  # the ephemeral disk is sticky or migrates
    update: UpdatePolicy | None = None  # None replaces everything at once, with no deployment
    reschedule: ReschedulePolicy | None = None  # None never reschedules
    disconnect: Disconnect | None = None  # None loses them at once
    migrate_max_parallel: int = 1
    scaling: tuple[int, int] | None = None  # the least and greatest count
    originator: bool = False
    preemptible: bool = True
    fingerprint: str = ""  # of everything whose change replaces the allocations
    lines: dict[str, int] = {}  # "", count, network, ephemeral_disk, size


class Periodic(Value, frozen=True):
    crons: tuple[str, ...]
    time_zone: str = "UTC"
    prohibit_overlap: bool = False
    enabled: bool = True


class Parameterized(Value, frozen=True):
    payload: Literal["optional", "required", "forbidden"] = "optional"
    meta_required: tuple[str, ...] = ()
    meta_optional: tuple[str, ...] = ()


class Gang(Value, frozen=True):
    style: Literal["hard", "soft"]
    timeout: float = 900


class Source(Value, frozen=True):
    """What the author handed in. It may hold secrets."""

    text: str
    format: Literal["hcl", "json"] = "hcl"
    variables: dict[str, str] = {}  # as given to --var
    var_file: str = ""  # the text of the var files
    files: dict[str, bytes] = {}  # companion files, by relative path


class Job(Value, frozen=True):
    """One version of a job: the fields derived from its document, and the scheduler's own."""

    id: str
    groups: tuple[Group, ...]
    name: str = ""
    namespace: str = "default"
    type: JobType = "service"
    priority: int = 50
    datacenters: tuple[str, ...] = ("*",)
    pool: str = "default"
    constraints: tuple[Constraint, ...] = ()
    affinities: tuple[Affinity, ...] = ()
    spreads: tuple[Spread, ...] = ()
    meta: dict[str, str] = {}
    periodic: Periodic | None = None
    parameterized: Parameterized | None = None
    gang: Gang | None = None
    multiregion: bool = False  # which is not modelled
    lines: dict[str, int] = {}  # "", type, priority, datacenters, node_pool
    source: Source | None = None
    document: str = ""  # the whole job in Nomad's JSON, as submitted; the fields here override it
    fingerprint: str = ""  # of the document, less the groups' counts

    # The fields from here on are set by the scheduler, not the author.
    version: int = 0
    submitted_at: float = 0
    # When its first version was submitted, which tells it from a purged job of the same name.
    # It is 0 if that is not known, as for a job read from Nomad.
    created_at: float = 0
    stopped: bool = False
    stable: bool = False  # a deployment of this version succeeded
    finished: bool = False  # Nomad called this batch version dead; its allocations may be collected
    parent_id: str = ""
    dispatched: bool = False
    payload: bytes = b""
    idempotency_token: str = ""  # of the request that dispatched or launched this child
    next_launch: float | None = None
    gang_state: Literal["gathering", "started", "failed"] = "gathering"

    @property
    def key(self) -> JobKey:
        return JobKey(self.namespace, self.id)

    @property
    def is_system(self) -> bool:
        """Whether it wants one allocation on each node."""
        return self.type in ("system", "sysbatch")

    @property
    def is_batch(self) -> bool:
        """Whether its allocations run to completion."""
        return self.type in ("batch", "sysbatch")

    @property
    def is_template(self) -> bool:
        """Whether it only launches child jobs, and has no allocations of its own."""
        return self.periodic is not None or self.parameterized is not None

    def group(self, name: str) -> Group | None:
        return next((group for group in self.groups if group.name == name), None)


_JOB_FIELDS = [field.name for field in fields(Job)]
SCHEDULER_FIELDS = tuple(_JOB_FIELDS[_JOB_FIELDS.index("version") :])
