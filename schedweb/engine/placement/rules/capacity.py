"""Room that is a plain amount: cores, allocation slots, cpu, memory and disk."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from schedweb.domain.units import Units
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import RoomRule, shortfall
from schedweb.engine.placement.rules.phrases import HAS, IS, SHORT_OF, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state import occupancy
from schedweb.engine.state.arrays import Ints, Rows
from schedweb.engine.state.node_table import UNLIMITED


class Capacity(RoomRule):
    """A rule about one row of the nodes' capacity."""

    dimension: ClassVar[int]
    message_subject = "it is"

    @abstractmethod
    def needed(self, context: PlacementContext) -> int: ...

    def line(self, context: PlacementContext) -> int | None:
        """Where the task that asks for the most says so."""
        lines = max(context.group.tasks, key=lambda task: getattr(task, self.name)).lines
        return lines.get(self.name) or lines.get("resources") or lines.get("")

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        if needed := self.needed(context):
            yield self.check(context, context.proposed.free(self.dimension, rows), needed)

    def check(self, context: PlacementContext, free: Ints, needed: int) -> Check:
        line, name = self.line(context), self.name
        return Check(
            name, free < needed, name, line=line, amounts=free, needed=needed, nomad_reason=name
        )

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"{self.quantity(check.needed)} free")

    def failing(self, check: Check) -> Phrase:
        return Phrase(SHORT_OF, f"{self.name}")

    def message(self, check: Check, row: int) -> str:
        short = shortfall(check, row) or 0
        free = check.needed - short
        has = self.units.write(abs(free), self.unit, beside=check.needed)
        has += " free" if free >= 0 else " overcommitted"
        wanted = f"{check.needed:,}"
        if self.units is Units.PAGE:  # these vary with the amount, so each number needs its own
            wanted = self.units.write(check.needed, self.unit, beside=free)
        return f"{self.quantity(short)} short of {self.name}: {has}, {wanted} wanted"


class Cores(Capacity):
    name = "cores"
    noun = "core"
    freed = "a core"
    message_subject = "it"
    unit = "cores"
    dimension = occupancy.CORES

    def needed(self, context: PlacementContext) -> int:
        return context.cores

    def message(self, check: Check, row: int) -> str:
        free = check.needed - (shortfall(check, row) or 0)
        return f"has {self.quantity(free)} free, {check.needed} wanted"


class AllocationCap(RoomRule):
    name = "max_allocs"
    counts_slots = True
    noun = "allocation slot"
    wakes_when = "an allocation on a full node ends"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        nodes = context.nodes
        if nodes.remember(self.name, lambda: any(node.max_allocs for node in nodes)):
            capped = nodes.capacity[occupancy.ALLOCATIONS, rows] < UNLIMITED
            free = np.where(capped, context.proposed.free(occupancy.ALLOCATIONS, rows), UNLIMITED)
            reason = "max allocation exceeded"
            yield Check(
                self.name, free < 1, "allocation slots", amounts=free, needed=1, nomad_reason=reason
            )

    def actual(self, check: Check, row: int) -> str | int | None:
        free = super().actual(check, row)
        return "no cap" if free == UNLIMITED else free

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, "below their allocation cap")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, "at the allocation cap")

    def message(self, check: Check, row: int) -> str:
        return "has as many allocations as it allows"


class Cpu(Capacity):
    name = "cpu"
    freed = "cpu"
    unit = "MHz"
    dimension = occupancy.CPU

    def needed(self, context: PlacementContext) -> int:
        return context.cpu

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        if not context.cores:
            yield from super().judge(context, rows)
            return
        # A core costs what it runs at, so nodes of each speed get a check of their own.
        free, needed = context.proposed.free(self.dimension, rows), context.cpu_on(rows)
        for amount in np.unique(needed).tolist():
            check = self.check(context, free, amount)
            check.failed &= needed == amount
            yield check

    def copies(self, check: Check, context: PlacementContext, rows: Rows) -> Ints:
        if not context.cores:
            return super().copies(check, context, rows)
        return context.copies_by_cpu(rows)


class Memory(Capacity):
    name = "memory"
    freed = "memory"
    unit = "MB"
    dimension = occupancy.MEMORY

    def needed(self, context: PlacementContext) -> int:
        return context.memory


class Disk(Capacity):
    name = "disk"
    freed = "disk"
    unit = "MB"
    dimension = occupancy.DISK

    def needed(self, context: PlacementContext) -> int:
        return context.group.disk

    def line(self, context: PlacementContext) -> int | None:
        lines = context.group.lines
        return lines.get("size") or lines.get("ephemeral_disk")

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"{self.quantity(check.needed)} of disk free")
