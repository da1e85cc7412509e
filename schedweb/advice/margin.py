"""What a cluster should have room for beyond today's work: growth, and the loss of a domain."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple

from msgspec.structs import replace

from schedweb.advice.backlog import backlog
from schedweb.advice.fork import Fork
from schedweb.advice.losses import Shortage, losing, shortfalls_with_holds
from schedweb.advice.parameters import Input
from schedweb.advice.resilience.spare_room import SpareRoomCheck
from schedweb.advice.selection import domains, hint, live_domains, noun_of
from schedweb.advice.what_if.effects import counted_allocations
from schedweb.domain.errors import Refused
from schedweb.domain.job import MAX_ALLOCATIONS, Group, Job, JobKey
from schedweb.domain.node import Node
from schedweb.domain.queue import Trigger
from schedweb.domain.value import Value
from schedweb.engine import Change, Snapshot, group_counts, job_status, jobs
from schedweb.explain.words import job_name, listing
from schedweb.hcl import quote

MOST_GROWTH = 1000  # percent
NO_LOSS = ""

Lacking = Counter[tuple[JobKey, str]]


class Margin(Value, frozen=True, kw_only=True):
    """Room for growth, and then for losing any one rack, datacenter or the like."""

    grow: Annotated[
        int,
        Input(
            description="Percent. Each group's count is rounded up.",
            label="Growth, in percent",
            hint="Each group's count is rounded up.",
            limits=(0, MOST_GROWTH),
        ),
    ] = 0
    namespaces: Annotated[
        tuple[str, ...],
        Input(
            description="Those that grow; all, if none is given.",
            label="Namespaces that grow",
            hint="All, if left blank.",
            suggest="namespaces",
        ),
    ] = ()
    survive: Annotated[
        str,
        Input(
            description="An attribute, such as rack, datacenter or node.",
            label="Survive the loss of any one",
            hint="rack, datacenter, node or another attribute.",
        ),
    ] = ""

    def __bool__(self) -> bool:
        return bool(self.grow or self.survive)

    @property
    def noun(self) -> str:
        return noun_of(self.survive)

    def which(self) -> str:
        """Complete "room for ...": `30% growth of ml and the loss of any one rack`."""
        whose = f" of {listing(self.namespaces, limit=3)}" if self.namespaces else ""
        parts = [f"{self.grow:,}% growth{whose}"] if self.grow else []
        parts += [f"the loss of any one {self.noun}"] if self.survive else []
        return " and then ".join(parts) or "today's work"

    def check(self, snapshot: Snapshot) -> None:
        """Raises Refused for a name that matches nothing, so that a typo never reads as safe."""
        known = snapshot.all_namespaces
        for name in self.namespaces:
            if name not in known:
                raise Refused(f"There is no namespace {quote(name)}.{hint(name, known)}")
        if self.survive:
            domains(snapshot, self.survive)


class Scenario(NamedTuple):
    """The grown cluster without one domain, and what it lacks for that."""

    domain: str  # or NO_LOSS
    lost: Sequence[Node]
    fork: Fork
    lacking: Lacking

    def shortages(self) -> list[Shortage]:
        return [Shortage.of(self.fork, *each, n) for each, n in self.lacking.most_common()]


class MarginTrial:
    """Plays a margin on one set of nodes: the growth once, and each loss when it is asked for."""

    def __init__(self, start: Fork, margin: Margin) -> None:
        self.fork = fork = start.branch()
        self.grown = [job for job in fork.snapshot.jobs.values() if _grows(start, job, margin)]
        fork.apply(Change.combined(_growth(fork, job, margin.grow) for job in self.grown))
        fork.finish(promote=[job.key for job in self.grown if _is_rolling(start.snapshot, job)])
        self.not_known = dict.fromkeys(start.not_known + fork.not_known)
        self._room = SpareRoomCheck(fork)
        self._nodes = live_domains(fork.snapshot, margin.survive) if margin.survive else {}

    @property
    def domains(self) -> list[str]:
        """NO_LOSS, and then the domains, the largest first."""
        size = {name: sum(n.memory for n in nodes) for name, nodes in self._nodes.items()}
        return [NO_LOSS, *sorted(size, key=lambda name: (-size[name], name))]

    def scenario(self, domain: str) -> Scenario:
        if domain == NO_LOSS:
            return Scenario(domain, (), self.fork, backlog(self.fork.snapshot) | self._unplaced())
        nodes = self._nodes.get(domain, [])
        if not nodes or self._room.absorbs(nodes):
            return Scenario(domain, nodes, self.fork, Counter())
        after = losing(self.fork, nodes)
        self.not_known |= dict.fromkeys(after.not_known)
        lacking = Counter(shortfalls_with_holds(self.fork.snapshot, after))
        return Scenario(domain, nodes, after, lacking)

    def scenarios(self, first: Iterable[str] = ()) -> Iterator[Scenario]:
        return map(self.scenario, dict.fromkeys([*first, *self.domains]))

    def worse_than(
        self, accepted: Mapping[str, Lacking], first: Iterable[str] = ()
    ) -> Scenario | None:
        """The first scenario that lacks more than is accepted for it, with only the excess."""
        for scenario in self.scenarios(first):
            if excess := scenario.lacking - accepted.get(scenario.domain, Counter()):
                return scenario._replace(lacking=excess)
        return None

    def _unplaced(self) -> Lacking:
        """What the grown services lack, since not all that is held back waits for room."""
        snapshot = self.fork.snapshot
        services = (snapshot.job(job.key) for job in self.grown if not job.is_batch)
        return +Counter(
            {
                (job.key, g.name): g.count - len(counted_allocations(snapshot, job, g.name))
                for job in services
                for g in job.groups
            }
        )


def _grows(fork: Fork, job: Job, margin: Margin) -> bool:
    if not margin.grow or job.is_system or job.is_template:
        return False
    is_chosen = not margin.namespaces or job.namespace in margin.namespaces
    return is_chosen and job_status(fork.snapshot, job.key) != "dead"


def _is_rolling(snapshot: Snapshot, job: Job) -> bool:
    deployment = snapshot.deployments.get(job.key)
    return bool(
        deployment and deployment.version == job.version and deployment.status != "successful"
    )


def _growth(fork: Fork, job: Job, percent: int) -> Change:
    """Raise a job's counts. Its scaling limits are ignored: they would be raised with them."""
    snapshot = fork.snapshot
    counts = group_counts(snapshot, job)

    def larger(group: Group) -> Group:
        own = counts[group.name]
        active = own.running + own.starting + own.queued if job.is_batch else group.count
        return replace(group, count=group.count + -(-active * percent // 100))

    grown = replace(job, groups=tuple(map(larger, job.groups)))
    if sum(group.count for group in grown.groups) > MAX_ALLOCATIONS:
        raise Refused(
            f"{job_name(job.key)} would have more than {MAX_ALLOCATIONS:,} allocations, the limit."
        )
    if _is_rolling(snapshot, job):  # a halted deployment places nothing until a new version comes
        change = jobs.submit(snapshot, grown, fork.now)
    else:  # a new version would run finished batch work again, and touch every allocation
        change = Change.of(grown, Trigger(job.key, "job-scaling", job.priority))
    delayed = (a for a in snapshot.allocations_of(job.key).values() if a.reschedule_at)
    change.put(*(replace(a, force_reschedule=True) for a in delayed if a.is_current))
    return change
