"""The three kinds of rule, which differ in how much of the cluster their verdict depends on."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np

from schedweb.domain.job import Group, Job, JobKey
from schedweb.domain.queue import Cure
from schedweb.domain.units import Units
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.phrases import Phrase
from schedweb.engine.record.entries import Caveat, Check
from schedweb.engine.state.arrays import ALL, Ints, Mask, Rows
from schedweb.engine.state.snapshot import Snapshot

# "scope": the job does not look there. "filter": the node does not suit it.
# "shortage": the node lacks room, which is all that an eviction can cure.
Stage = Literal["scope", "filter", "shortage"]


class Rule(ABC):
    """A condition for placing an allocation: its verdict on nodes, its wake-ups and its words.

    A direct subclass may read anything in the cluster, as a quota does. It is judged again before
    every placement, after every change while it holds work back, and at the commit of a decision
    that has become stale. It must count the decision's own placements, from `context.proposed`.
    `NodeRule` and `RoomRule` promise to read less, and are judged far less often.
    """

    name: ClassVar[str]
    stage: ClassVar[Stage] = "filter"
    local: ClassVar[bool] = False  # whether nothing beyond a node alters the verdict on it
    cures: ClassVar[tuple[Cure, ...]] = ("node", "room")  # the changes to a node that can cure it
    exact: ClassVar[bool] = True  # whether its amounts alone say how many allocations fit
    counts_slots: ClassVar[bool] = False  # whether each allocation takes one, whatever its size
    keeps_apart: ClassVar[bool] = False  # whether it keeps a job's own allocations apart

    unit: ClassVar[str] = ""  # of its amounts, in the job file
    noun: ClassVar[str] = ""  # what its amounts count, if they have no unit
    message_subject: ClassVar[str] = "it"  # makes a clause of `message`; empty if that is one
    others: ClassVar[str] = "others have"  # opens the list of the failing nodes' labels
    freed: ClassVar[str] = ""  # completes "it is tried again when ... is freed"
    wakes_when: ClassVar[str] = "something else in the cluster changes"  # if nothing is `freed`

    def __init__(self, units: Units = Units.JOB_FILE) -> None:
        self.units = units

    # The verdict.

    @abstractmethod
    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        """Yield a check for each thing that the group asks of this rule, over those nodes."""

    def depends_on_index(self, context: PlacementContext) -> bool:
        """Whether the group's allocations may each get another verdict on the same node."""
        return False

    def keeps(self, context: PlacementContext) -> Mask | bool:
        """The nodes where a running allocation, which has its room, may be updated in place."""
        return True

    def caveats(self, snapshot: Snapshot, job: Job, group: Group) -> Iterator[Caveat]:
        """What it lets the group's new allocations pass without having checked it."""
        return iter(())

    # Asked only of a rule that is not `local`. The defaults are safe, and overrides save work.

    def applies_to(self, context: PlacementContext) -> bool:
        """Whether it could ever turn this group down."""
        return True

    def inputs_changed(self, job: JobKey, before: Snapshot, after: Snapshot) -> bool:
        """Whether what it reads for that job may differ. If not, waking and commit skip it."""
        return True

    def still_allows(self, context: PlacementContext, row: int) -> bool:
        """At commit: whether a placement that was decided on an older snapshot is still right."""
        return not any(check.failed[0] for check in self.judge(context, slice(row, row + 1)))

    # The words. They come from the check alone, which is all that is stored.

    @abstractmethod
    def passing(self, check: Check) -> Phrase:
        """What the nodes that pass have in common."""

    @abstractmethod
    def failing(self, check: Check) -> Phrase:
        """What the nodes that fail have in common."""

    @abstractmethod
    def message(self, check: Check, row: int) -> str:
        """Why one node fails: `is in pool gpu, not default`."""

    def clause(self, check: Check, row: int) -> str:
        """The message with its subject: `it is in pool gpu, not default`."""
        message = self.message(check, row)
        return f"{self.message_subject} {message}" if self.message_subject else message

    def anonymous(self, check: Check) -> Check:
        """For a reader of the job's namespace alone. A rule that names other work overrides it."""
        return check

    def hint(self, check: Check) -> str:
        """A likely mistake in the job file, said in place of what the failing nodes have."""
        return ""

    def lists_others(self, remaining: int) -> bool:
        """Whether to say what the failing nodes have, when so many nodes get past it."""
        return True

    def none_passes(self, check: Check) -> str:
        return f"no node {self.passing(check).predicate()}"

    def quantity(self, number: int) -> str:
        """`4,096 MB`, `2 cores`."""
        if self.noun:
            return f"{number:,} {self.noun}{'' if number == 1 else 's'}"
        return self.units.write(number, self.unit) if self.unit else f"{number:,}"

    def named_quantity(self, number: int) -> str:
        """`4,096 MB of memory`, `2 cores`."""
        return self.quantity(number) if self.noun else f"{self.quantity(number)} of {self.name}"

    def wanted(self, check: Check) -> str | int:
        return check.wanted if check.amounts is None else check.wanted or check.needed

    def actual(self, check: Check, row: int) -> str | int | None:
        if check.amounts is not None:
            return int(check.amounts[row])
        return check.labels[row] if check.labels is not None else None

    def nomad_reason(self, check: Check, row: int) -> str:
        return check.nomad_reason or self.name


class NodeRule(Rule):
    """A rule that reads only the job and the node, so that only a change to a node cures it."""

    local = True
    cures = ("node",)

    def keeps(self, context: PlacementContext) -> Mask | bool:
        kept: Mask | bool = True
        # Where each index has nodes of its own, no one mask is true of all.
        for check in () if self.depends_on_index(context) else self.judge(context, ALL):
            kept = kept & ~check.failed
        return kept


class RoomRule(Rule):
    """A rule that also reads what runs on the node, so that room freed there cures it too."""

    stage: ClassVar[Stage] = "shortage"
    local: ClassVar[bool] = True

    def copies(self, check: Check, context: PlacementContext, rows: Rows) -> Ints:
        """How many more allocations each node surely takes."""
        if check.amounts is not None and check.needed:
            return check.amounts // check.needed
        return (~check.failed).astype(np.int64)


def shortfall(check: Check, row: int) -> int | None:
    """By how much a node misses a rule about numbers."""
    if check.amounts is None or not check.needed:
        return None
    return max(check.needed - int(check.amounts[row]), 0)
