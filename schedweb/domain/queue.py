"""Work that wants evaluating, and work that waits for room."""

from typing import Literal

from schedweb.domain.job import JobKey
from schedweb.domain.value import Value
from schedweb.domain.verdict import Refusal

# "node": a node joins, changes or becomes ready. "room": an allocation or a reservation ends.
Cure = Literal["node", "room"]

WOKEN = "queued-allocs"  # the reason of a trigger that wakes waiting work
FOLLOW_UP = "failed-follow-up"  # of one that retries an evaluation which ran out of time
PART = "partial-plan"  # of an evaluation that holds one part of another's large work
SWEEP_INTERVAL = 300.0
QUOTA, FAIR_SHARE = "quota", "fair_share"  # the rules that are waited for in line, as room is
_IN_LINE = frozenset({QUOTA, FAIR_SHARE})


class Trigger(Value, frozen=True):
    """A request to evaluate a job or reservation. Those that are due together coalesce."""

    job: JobKey
    reason: str  # Nomad's name for it, such as "job-register" or "node-update"
    priority: int = 50
    due_at: float | None = None  # it must not run before this
    backoff_until: float | None = None  # until this it runs only if nothing else is due


class WaitingGroup(Value, frozen=True):
    name: str
    count: int
    index: int = 0  # of the first allocation that failed
    replacing: bool = False  # a predecessor's room will count too
    fallback: bool = False  # some of them are to run an older version
    other_indexes: tuple[int, ...] = ()  # the rest, if volumes tie each index to its own nodes
    still_running: int = 0  # how many of them have a predecessor that runs meanwhile
    # Set if all that it lacks is free room for alike allocations. See `evaluation/shapes.py`.
    shape: str = ""
    size: tuple[int, ...] = ()
    granted: int | None = None  # how many fair share lets it place, while its entry is awake


class Waiting(Value, frozen=True):
    """A job, gang or reservation that is parked until a change could help it."""

    job: JobKey
    priority: int
    since: float
    tried_at: float
    evaluation_id: str  # the last attempt, whose record says why
    groups: tuple[WaitingGroup, ...]
    cures: tuple[Cure, ...]
    attempts: int = 1
    fruitless: int = 0  # woken attempts in a row that placed nothing
    gang_deadline: float | None = None
    gang_could_fit: bool = False
    blocked_by: tuple[str, ...] = ()  # the rules that turned it down and look beyond one node
    is_awake: bool = False  # it is in line, and has been woken since its last attempt
    refusal: Refusal | None = None  # on a mirror, where we find room and Nomad does not

    @property
    def in_line(self) -> bool:
        """Whether it waits its turn for room. Other work is woken by whatever could help it."""
        lacks_only_room = "room" in self.cures and _IN_LINE.issuperset(self.blocked_by)
        return lacks_only_room and all(group.shape for group in self.groups)

    @property
    def backoff_until(self) -> float | None:
        return self.tried_at + min(2 ** min(self.fruitless - 1, 4), 10) if self.fruitless else None
