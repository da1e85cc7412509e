"""A runbook: its steps, and what it expects of the cluster."""

import secrets
from collections.abc import Iterable
from typing import Literal

from msgspec import field

from schedweb.advice.outages import GroupKey
from schedweb.advice.waves.limits import running
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey, Source
from schedweb.domain.value import Value
from schedweb.engine import Snapshot
from schedweb.explain.words import allocation_name, count, group_name, listing


class PlannedNode(Value, frozen=True):
    id: str
    label: str  # its name, or its id if the name is shared
    eligible: bool


class PlannedGroup(Value, frozen=True):
    key: GroupKey
    submitted_at: float  # of its job, which tells any later change
    least: int  # healthy allocations that it must have before a step takes one
    guarded: int = 0  # a stated minimum, if it is more than a drain keeps running


class MoveStep(Value, frozen=True, tag_field="kind", tag="move"):
    """Stop an allocation while only its destination can take its replacement."""

    group: GroupKey
    index: int
    source: str  # these three are node ids
    destination: str
    rivals: tuple[str, ...]  # the other nodes that could take it
    beside: int  # the most allocations that the destination may have, less system jobs
    evicts: bool = False

    @property
    def name(self) -> str:
        return allocation_name(*self.group, self.index)


class WaveStep(Value, frozen=True, tag_field="kind", tag="wave"):
    nodes: tuple[str, ...]
    moves: tuple[MoveStep, ...] = ()  # made first, if the drain cannot be left to choose
    forced: tuple[GroupKey, ...] = ()  # what the drain may stop without a replacement
    lasting: tuple[GroupKey, ...] = ()  # of those, what does not come back with the nodes


class FixStep(Value, frozen=True, tag_field="kind", tag="fix"):
    change: str
    source: Source | None = None  # the edited job, which may hold secrets
    version: int = 0  # of the job that it replaces
    opens: tuple[str, ...] = ()  # ids of nodes to make eligible


class Goal(Value, frozen=True):
    """The job that a runbook is for, and how many allocations of it have a place in the end."""

    job: JobKey
    placed: int


Step = MoveStep | WaveStep | FixStep


class Runbook(Value, frozen=True, kw_only=True):
    """All that a script is written from, and that its progress is judged by."""

    id: str = field(default_factory=lambda: secrets.token_hex(6))
    kind: Literal["waves", "make-room", "rebalance", "fix"]
    title: str
    summary: str
    notes: tuple[str, ...] = ()  # what its steering affects
    steps: tuple[Step, ...]
    nodes: tuple[PlannedNode, ...]
    groups: tuple[PlannedGroup, ...]
    minimums: tuple[tuple[GroupKey, int], ...] = ()  # those that were stated
    goal: Goal | None = None

    @property
    def mark(self) -> str:
        """The message on its drains, by which it and the mirror know them."""
        return f"schedweb-{self.id}"

    @property
    def holds_source(self) -> bool:
        return any(isinstance(step, FixStep) and step.source for step in self.steps)

    def titles(self) -> list[str]:
        """A line for each step."""
        labels = {node.id: node.label for node in self.nodes}
        return [title_of(step, labels) for step in self.steps]


def title_of(step: Step, labels: dict[str, str]) -> str:
    if isinstance(step, MoveStep):
        return f"Move {step.name} from {labels[step.source]} to {labels[step.destination]}"
    if isinstance(step, FixStep):
        return f"Apply the fix: {step.change}"
    return f"Patch {listing([labels[id] for id in step.nodes], limit=4)}"


def planned_nodes(snapshot: Snapshot) -> tuple[PlannedNode, ...]:
    table = snapshot.nodes
    usable = (node for node in table if node.state in ("ready", "ineligible"))
    return tuple(PlannedNode(node.id, table.label(node), node.eligible) for node in usable)


def planned_groups(snapshot: Snapshot, keys: Iterable[JobKey]) -> tuple[PlannedGroup, ...]:
    jobs = (job for key in sorted(set(keys)) if (job := snapshot.jobs.get(key)) and not job.stopped)
    return tuple(
        PlannedGroup(
            (job.key, each.name), job.submitted_at, running(snapshot, (job.key, each.name))
        )
        for job in jobs
        for each in job.groups
    )


def placed(snapshot: Snapshot, key: JobKey, since_version: int = 0) -> list[Allocation]:
    """A job's allocations that count toward a `Goal`: those that run, or ran to their end."""
    return [
        a
        for a in snapshot.allocations_of(key).values()
        if a.desired == "run" and a.version >= since_version
        if a.is_serving or (a.status == "complete" and a.job_type in ("batch", "sysbatch"))
    ]


def load_of(snapshot: Snapshot, node_id: str) -> int:
    return sum(a.live and a.job_type != "system" for a in snapshot.occupancy(node_id).allocations)


def steering_note(moves: Iterable[MoveStep]) -> str:
    """What it affects that nodes are ineligible during those moves."""
    moves = list(moves)
    most = max((len(move.rivals) for move in moves), default=0)
    if not most:
        return ""
    groups = listing(sorted({group_name(*move.group) for move in moves}), limit=3)
    return (
        f"Nomad cannot be told where a replacement goes. So while each allocation of {groups} is"
        f" placed, up to {count(most, 'other node')} that could take it are ineligible, for some"
        " seconds. What runs there runs on. Work that fails or is submitted meanwhile goes"
        " elsewhere, or waits until they are eligible again."
    )
