"""What tracing takes, and what it gives."""

from typing import Literal, NamedTuple

from schedweb.domain.job import JobKey
from schedweb.engine import Change
from schedweb.explain.words import OutputValue

LinkKind = Literal[
    "submitted",
    "scaled",
    "updated",
    "evicted",
    "failed",
    "exited",
    "stopped",
    "node-down",
    "node-silent",
    "node-removed",
    "node-drained",
    "node-ineligible",
    "node-changed",
    "node-joined",
    "quota",
    "reserved",
    "settings",
    "volume",
]
Basis = Literal["change", "several", "before-history", "unknown"]

TOGETHER_SECONDS = 120  # changes of one kind that follow each other within this are told as one


class Step(NamedTuple):
    """One write to the cluster. `user` is empty for the scheduler, or a mirror's refresh."""

    at: float
    user: str
    change: Change


class NodeName(OutputValue, frozen=True):
    id: str
    name: str


class Link(OutputValue, frozen=True):
    """One change in the chain. It happened `at`, and the history shows it from `seen_at` on.

    `count` is how many allocations it cost the job. `job`, `version` and `priority` are of the
    job that acted, which for an eviction is the evictor. `names` are the changed fields of nodes
    or settings, or the name of the reservation or volume.
    """

    kind: LinkKind
    at: float
    seen_at: float
    user: str = ""
    count: int = 0
    job: JobKey | None = None
    version: int | None = None
    priority: int | None = None
    nodes: tuple[NodeName, ...] = ()
    names: tuple[str, ...] = ()


class Origin(OutputValue, frozen=True):
    """Since when a job lacks allocations without a break, as found at `traced_at`.

    `changes` made it short, or shorter, oldest first. Without each of the `obstacles`, `count`
    more allocations would find a place. `had_room` says that the first change left room for all.

    `basis` is "change" if deciding again confirms that the first change made it short, and
    "several" if no single one did. It is "before-history" if the job was short when the history
    began, at `since`, and "unknown" if it was short by `since` and no cause was found.
    """

    job: JobKey
    missing: int
    since: float
    basis: Basis
    traced_at: float
    changes: tuple[Link, ...] = ()
    obstacles: tuple[Link, ...] = ()
    had_room: bool = False
