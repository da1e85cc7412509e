"""Room held for work that is not here yet."""

from fnmatch import fnmatchcase
from typing import Literal

from msgspec.structs import replace

from schedweb.domain.allocation import Resources
from schedweb.domain.job import Constraint, DeviceRequest, Job, JobKey
from schedweb.domain.value import Value

Phase = Literal["pending", "available", "succeeded", "failed"]


class Owner(Value, frozen=True):
    """Who may use a reservation. Every part must match; `job` and `namespace` are globs."""

    job: str = "*"
    namespace: str = "*"
    meta: dict[str, str] = {}

    def matches(self, job: Job) -> bool:
        return (
            (fnmatchcase(job.id, self.job) or job.parent_id == self.job)
            and fnmatchcase(job.namespace, self.namespace)
            and self.meta.items() <= job.meta.items()
        )


class Hold(Value, frozen=True):
    """One of a reservation's `count` pieces of room."""

    id: str
    node_id: str
    resources: Resources


class Reservation(Value, frozen=True):
    """Room that is set aside on nodes, as holds, for the jobs that own it."""

    name: str
    cpu: int
    memory: int
    count: int = 1
    disk: int = 0
    devices: tuple[DeviceRequest, ...] = ()
    datacenters: tuple[str, ...] = ("*",)
    pool: str = "default"
    constraints: tuple[Constraint, ...] = ()
    distinct_hosts: bool = False
    owners: tuple[Owner, ...] = ()
    allocate_once: bool = True  # the first allocation to use a hold ends it
    priority: int = 50  # its place in the queue; it evicts nothing
    expires_at: float | None = None
    gang: JobKey | None = None  # set if these are a waiting gang's placeholders

    created_at: float = 0
    phase: Phase = "pending"
    reason: str = ""  # why it finished: "used", "expired" or "released"
    holds: tuple[Hold, ...] = ()
    used: int = 0  # the holds that owners have ended
    attempts: int = 0

    @property
    def key(self) -> JobKey:
        return JobKey.of_reservation(self.name)

    @property
    def namespace(self) -> str:
        """The one whose quota and share it counts against. Empty if its owners are not in one."""
        if self.gang:
            return self.gang.namespace
        name, *others = {owner.namespace for owner in self.owners} or {""}
        return "" if others or any(sign in name for sign in "*?[") else name

    @property
    def finished(self) -> bool:
        return self.phase in ("succeeded", "failed")

    @property
    def missing(self) -> int:
        """How many holds are still to be placed."""
        return self.count - self.used - len(self.holds)

    def holding(self, holds: tuple[Hold, ...]) -> "Reservation":
        """This reservation with those holds, in the phase that follows from them."""
        if self.used >= self.count:
            return replace(self, holds=(), phase="succeeded", reason="used")
        whole = self.used + len(holds) >= self.count
        return replace(self, holds=holds, phase="available" if whole else "pending")

    def is_owned_by(self, job: Job) -> bool:
        return not job.key.is_reservation and any(owner.matches(job) for owner in self.owners)
