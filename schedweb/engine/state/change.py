"""What one step does to a cluster."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import Job, JobKey
from schedweb.domain.node import Node
from schedweb.domain.policy import Policy
from schedweb.domain.queue import Trigger, Waiting
from schedweb.domain.reservation import Reservation

Entity = Node | Job | Allocation | Deployment | Reservation | Waiting | Trigger


@dataclass(slots=True)
class Change:
    """Whole new values for whatever changed. Removals come first when it is applied."""

    policy: Policy | None = None
    nodes: dict[str, Node] = field(default_factory=dict)
    removed_nodes: set[str] = field(default_factory=set)
    jobs: dict[tuple[JobKey, int], Job] = field(default_factory=dict)  # by key and version
    purged_jobs: set[JobKey] = field(default_factory=set)  # with their versions and deployments
    allocations: dict[str, Allocation] = field(default_factory=dict)
    deployments: dict[str, Deployment] = field(default_factory=dict)
    reservations: dict[str, Reservation] = field(default_factory=dict)
    waiting: dict[JobKey, Waiting | None] = field(default_factory=dict)  # None ends the wait
    triggers: list[Trigger] = field(default_factory=list)

    @classmethod
    def of(cls, *entities: Entity) -> "Change":
        change = cls()
        change.put(*entities)
        return change

    @classmethod
    def combined(cls, changes: Iterable["Change"]) -> "Change":
        change = cls()
        for later in changes:
            change.absorb(later)
        return change

    def put(self, *entities: Entity) -> None:
        for entity in entities:
            match entity:
                case Allocation():
                    self.allocations[entity.id] = entity
                case Node():
                    self.nodes[entity.id] = entity
                case Job():
                    self.jobs[entity.key, entity.version] = entity
                case Deployment():
                    self.deployments[entity.id] = entity
                case Reservation():
                    self.reservations[entity.name] = entity
                case Waiting():
                    self.waiting[entity.job] = entity
                case Trigger() if entity not in self.triggers[-8:]:  # repeats come in runs
                    self.triggers.append(entity)

    def absorb(self, later: "Change") -> None:
        """Become this change followed by `later`."""
        self.policy = later.policy or self.policy
        for node_id in later.removed_nodes:
            self.nodes.pop(node_id, None)
        if purged := later.purged_jobs:
            self.jobs = {at: job for at, job in self.jobs.items() if job.key not in purged}
            self.deployments = {id: d for id, d in self.deployments.items() if d.job not in purged}
        self.removed_nodes |= later.removed_nodes
        self.purged_jobs |= later.purged_jobs
        self.nodes |= later.nodes
        self.jobs |= later.jobs
        self.allocations |= later.allocations
        self.deployments |= later.deployments
        self.reservations |= later.reservations
        self.waiting |= later.waiting
        self.triggers += later.triggers

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__slots__)
