"""What every rule is: a judge of whole arrays that can describe its own failure."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np

from schedweb.domain.queue import Cure
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import ALL, Ints, Mask, Rows

# "scope": the job does not look there. "filter": the node does not suit it.
# "shortage": the node lacks room, which is all that an eviction can cure.
Stage = Literal["scope", "filter", "shortage"]


class Rule(ABC):
    name: ClassVar[str]
    stage: ClassVar[Stage] = "filter"
    cures: ClassVar[tuple[Cure, ...]] = ("node",)
    unit: ClassVar[str] = ""

    @abstractmethod
    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        """Yield a check for each thing that the group asks of this rule, over those nodes."""

    def depends_on_index(self, context: PlacementContext) -> bool:
        """Whether the group's allocations may each get another verdict on the same node."""
        return False

    def keeps(self, context: PlacementContext) -> Mask | bool:
        """The nodes where an allocation that is already running may be updated in place."""
        kept: Mask | bool = True
        # Where each index has nodes of its own, no one mask is true of all.
        for check in () if self.depends_on_index(context) else self.judge(context, ALL):
            kept = kept & ~check.failed
        return kept

    @abstractmethod
    def passing(self, check: Check) -> str:
        """Complete "31 nodes ...": `in datacenter east`."""

    @abstractmethod
    def failing(self, check: Check) -> str:
        """Complete "29 ...": `not in datacenter east`."""

    @abstractmethod
    def message(self, check: Check, row: int) -> str:
        """Say why one node fails."""

    def wanted(self, check: Check) -> str | int:
        return check.wanted

    def actual(self, check: Check, row: int) -> str | int | None:
        return check.labels[row] if check.labels is not None else None

    def nomad_reason(self, check: Check, row: int) -> str:
        return check.nomad_reason


class RoomRule(Rule):
    """A rule whose verdict on a node changes as allocations come and go."""

    stage: ClassVar[Stage] = "shortage"
    cures = ("node", "room")
    exact: ClassVar[bool] = True  # whether a node is surely full once it has had its `copies`
    local: ClassVar[bool] = True  # whether a placement changes the verdict on its own node only

    def copies(self, check: Check, context: PlacementContext, rows: Rows) -> Ints:
        """How many more allocations each node surely takes."""
        if check.amounts is not None and check.needed:
            return check.amounts // check.needed
        return (~check.failed).astype(np.int64)

    def keeps(self, context: PlacementContext) -> Mask | bool:
        return True  # it has its room already

    def wanted(self, check: Check) -> str | int:
        return check.wanted or check.needed

    def actual(self, check: Check, row: int) -> str | int | None:
        return super().actual(check, row) if check.amounts is None else int(check.amounts[row])


def shortfall(check: Check, row: int) -> int | None:
    """By how much a node misses a rule about numbers."""
    if check.amounts is None or not check.needed:
        return None
    return max(check.needed - int(check.amounts[row]), 0)
