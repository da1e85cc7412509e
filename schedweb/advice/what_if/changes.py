"""The changes that a what-if is made of. As JSON they are the API's form, and the stored one.

A kind of change is one class here, listed in `Step`. Its serializer, its form and its syntax on
the command line are derived from its fields; see `advice.parameters`. A page shows its `title`
and `about`, and the API's reference its docstring.
"""

from collections.abc import Iterable
from itertools import filterfalse
from typing import Annotated, ClassVar, get_args

from msgspec.structs import replace

from schedweb.advice.fork import Fork
from schedweb.advice.parameters import Input
from schedweb.advice.selection import Selection, hint, job_named, select_nodes
from schedweb.advice.shapes import MAX_ADDED, Shape, copies, prototype
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import MAX_ALLOCATIONS, MAX_AMOUNT, Job, JobKey, JobType, Source, is_alias
from schedweb.domain.namespace import Quota, resource_amount
from schedweb.domain.node import Node
from schedweb.domain.policy import Strategy
from schedweb.domain.queue import Trigger
from schedweb.domain.value import Value
from schedweb.domain.volume import Volume
from schedweb.engine import Change, as_when_silent, jobs, nodes, reservations
from schedweb.explain import words
from schedweb.formats.inventory.quantities import SIZE, SPEED
from schedweb.hcl import quote
from schedweb.jobspec import read_job

DRAIN_DEADLINE = 3600.0  # as for `nomad node drain`

JobId = Annotated[str, Input(suggest="jobs", positional=True)]
Namespace = Annotated[str, Input(suggest="namespaces")]


class DrainNodes(Selection, frozen=True, kw_only=True, tag_field="kind", tag="drain"):
    title: ClassVar[str] = "Drain nodes"

    deadline: Annotated[
        float | None,
        Input(
            description="null waits for ever.",
            hint="What is left then is stopped. Blank waits for ever; 0 stops everything now.",
        ),
    ] = DRAIN_DEADLINE
    ignore_system_jobs: Annotated[bool, Input(label="Leave system jobs running")] = False

    def change(self, fork: Fork) -> Change:
        return Change.combined(
            nodes.drain(fork.snapshot, node.id, fork.now, self.deadline, self.ignore_system_jobs)
            for node in select_nodes(fork.snapshot, self)
        )

    def __str__(self) -> str:
        return f"Drain {self.which()}"


def loss(fork: Fork, lost: Iterable[Node]) -> Change:
    """A lost node says nothing first, so what has a `disconnect` block is waited for."""
    snapshot, change = fork.snapshot, Change()
    for node in lost:
        change.absorb(nodes.set_status(snapshot, node.id, "down", fork.now))
        change.put(*as_when_silent(snapshot, node, fork.now))
    return change


class LoseNodes(Selection, frozen=True, kw_only=True, tag_field="kind", tag="lose"):
    title: ClassVar[str] = "Lose nodes"

    def change(self, fork: Fork) -> Change:
        return loss(fork, select_nodes(fork.snapshot, self))

    def __str__(self) -> str:
        return f"Lose {self.which()}"


class AddNodes(Shape, frozen=True, kw_only=True, tag_field="kind", tag="add"):
    title: ClassVar[str] = "Add nodes"
    about: ClassVar[str] = (
        "copies of a node, or of a size; what you fill in takes the place of that node's"
    )

    count: Annotated[int, Input(limits=(1, MAX_ADDED), positional=True)] = 1

    def change(self, fork: Fork) -> Change:
        added = copies(fork.snapshot, prototype(fork.snapshot, self), self.count)
        return nodes.register(fork.snapshot, added, fork.now)

    def __str__(self) -> str:
        return f"Add {words.count(self.count, 'node')} {self.which()}"


class MakeEligible(Selection, frozen=True, kw_only=True, tag_field="kind", tag="eligible"):
    title: ClassVar[str] = "Make nodes eligible"

    def change(self, fork: Fork) -> Change:
        return Change.combined(
            nodes.set_eligibility(fork.snapshot, node.id, True)
            for node in select_nodes(fork.snapshot, self)
        )

    def __str__(self) -> str:
        return f"Make {self.which()} eligible"


class ReleaseReservation(Value, frozen=True, kw_only=True, tag_field="kind", tag="release"):
    title: ClassVar[str] = "Release a reservation"

    reservation: Annotated[str, Input(suggest="reservations", positional=True)]

    def change(self, fork: Fork) -> Change:
        try:
            return reservations.release(fork.snapshot, self.reservation)
        except NotFound as missing:
            suggestion = hint(self.reservation, filterfalse(is_alias, fork.snapshot.reservations))
            raise NotFound(f"{missing}{suggestion}") from None

    def __str__(self) -> str:
        return f"Release {words.reservation_name(self.reservation)}"


def submission(fork: Fork, job: Job) -> Change:
    """Submit a job. A periodic or parameterized one is treated as one launch of it."""
    change = jobs.submit(fork.snapshot, job, fork.now)
    if job.is_template:
        (stored,) = change.jobs.values()
        launched = replace(stored, periodic=None, parameterized=None)
        change.put(launched, Trigger(job.key, "job-register", job.priority))
    return change


class SubmitJob(Value, frozen=True, kw_only=True, tag_field="kind", tag="submit"):
    title: ClassVar[str] = "Submit a job"
    about: ClassVar[str] = "a new one, or a new version of one"

    source: Source

    def job(self) -> Job:
        return read_job(self.source).job

    def change(self, fork: Fork) -> Change:
        return submission(fork, self.job())

    def __str__(self) -> str:
        return f"Submit {words.job_name(self.job().key)}"


class ScaleJob(Value, frozen=True, kw_only=True, tag_field="kind", tag="scale"):
    title: ClassVar[str] = "Scale a job"

    job: JobId
    count: Annotated[int, Input(limits=(0, MAX_ALLOCATIONS), positional=True)]
    group: Annotated[
        str,
        Input(
            description="It may be left out for a job with one group.", hint="If it has several."
        ),
    ] = ""
    namespace: Namespace = "default"

    def change(self, fork: Fork) -> Change:
        job = job_named(fork.snapshot, JobKey(self.namespace, self.job))
        group = self.group or (job.groups[0].name if len(job.groups) == 1 else "")
        return jobs.scale(fork.snapshot, job.key, group, self.count, fork.now)

    def __str__(self) -> str:
        name = words.job_name(JobKey(self.namespace, self.job))
        return f"Scale {name}{'.' if self.group else ''}{self.group} to {self.count:,}"


class StopJob(Value, frozen=True, kw_only=True, tag_field="kind", tag="stop"):
    title: ClassVar[str] = "Stop a job"

    job: JobId
    namespace: Namespace = "default"

    def change(self, fork: Fork) -> Change:
        job = job_named(fork.snapshot, JobKey(self.namespace, self.job))
        return jobs.stop(fork.snapshot, job.key, fork.now)

    def __str__(self) -> str:
        return f"Stop {words.job_name(JobKey(self.namespace, self.job))}"


class SetQuota(Value, frozen=True, kw_only=True, tag_field="kind", tag="quota"):
    """Limits that are not given stay as they are."""

    title: ClassVar[str] = "Change a quota"
    about: ClassVar[str] = "what you leave blank stays as it is"

    namespace: Annotated[str, Input(suggest="namespaces", positional=True)]
    cpu: Annotated[int | None, Input(label="CPU", limits=(0, MAX_AMOUNT), scale=SPEED)] = None
    memory: Annotated[int | None, Input(limits=(0, MAX_AMOUNT), scale=SIZE)] = None
    gpus: Annotated[int | None, Input(label="GPUs", limits=(0, MAX_AMOUNT))] = None
    lift: Annotated[bool, Input(label="Lift its other limits")] = False

    def change(self, fork: Fork) -> Change:
        known = fork.snapshot.all_namespaces
        if self.namespace not in known:
            named = [name for name in known if not is_alias(name)]
            raise NotFound(
                f"There is no namespace {quote(self.namespace)}.{hint(self.namespace, named)}"
            )
        if fork.snapshot.policy.predicts_nomad:
            raise Refused("In a mirror a quota is only a budget. Fork the cluster to try it.")
        namespace = known[self.namespace]
        quota = replace(Quota() if self.lift else namespace.quota, **self._limits)
        return Change.of(replace(namespace, quota=quota))

    @property
    def _limits(self) -> dict[str, int]:
        return Quota(self.cpu, self.memory, self.gpus).limits

    def __str__(self) -> str:
        parts = [
            resource_amount(name, limit) + ("" if name == "gpus" else f" of {name}")
            for name, limit in self._limits.items()
        ]
        if not parts:
            return f"{'Lift' if self.lift else 'Keep'} the quota of {self.namespace}"
        others = ", with no other limit" if self.lift else ""
        return f"Set the quota of {self.namespace} to {words.listing(parts)}{others}"


class ChangeSettings(Value, frozen=True, kw_only=True, tag_field="kind", tag="settings"):
    title: ClassVar[str] = "Change the settings"
    about: ClassVar[str] = "they bear on the changes after this one, and on work that waits"

    strategy: Strategy | None = None
    priority_gap: Annotated[int | None, Input(limits=(1, 100))] = None
    preempt: Annotated[
        tuple[JobType, ...] | None,
        Input(description="The types that may evict.", label="Job types that may evict"),
    ] = None

    def change(self, fork: Fork) -> Change:
        given = {
            n: value for n in self.__struct_fields__ if (value := getattr(self, n)) is not None
        }
        return Change(policy=replace(fork.snapshot.policy, **given))

    def __str__(self) -> str:
        parts = [f"the strategy to {self.strategy}"] if self.strategy else []
        if self.preempt is not None:
            parts.append(f"the job types that may evict to {words.listing(self.preempt) or 'none'}")
        if self.priority_gap:
            parts.append(f"the priority gap to {self.priority_gap}")
        return f"Set {words.listing(parts) or 'nothing'}"


class UpdateNodes(Value, frozen=True, kw_only=True):
    """An import or edit of nodes. It is only previewed, so it is not a `Step`."""

    updated: tuple[Node, ...]
    volumes: tuple[Volume, ...] = ()  # that the same file adds or changes

    def change(self, fork: Fork) -> Change:
        change = nodes.register(fork.snapshot, self.updated, fork.now)
        change.absorb(Change.of(*self.volumes))
        return change

    def __str__(self) -> str:
        return f"Update {words.count(len(self.updated), 'node')}"


Step = (
    DrainNodes
    | LoseNodes
    | AddNodes
    | MakeEligible
    | SubmitJob
    | ScaleJob
    | StopJob
    | ReleaseReservation
    | SetQuota
    | ChangeSettings
)
KINDS: dict[str, type[Step]] = {step.__struct_config__.tag: step for step in get_args(Step)}
