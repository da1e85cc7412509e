"""Room that is a plain amount: cores, allocation slots, cpu, memory and disk."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from schedweb.engine import usage
from schedweb.engine.arrays import Ints, Rows
from schedweb.engine.nodes import UNLIMITED
from schedweb.engine.record import Check
from schedweb.engine.rules.base import RoomRule, shortfall
from schedweb.engine.seeker import Seeker


class Capacity(RoomRule):
    dimension: ClassVar[int]

    @abstractmethod
    def needed(self, seeker: Seeker) -> int: ...

    def line(self, seeker: Seeker) -> int | None:
        """Where the task that asks for the most says so."""
        lines = max(seeker.group.tasks, key=lambda task: getattr(task, self.name)).lines
        return lines.get(self.name) or lines.get("resources") or lines.get("")

    def judge(self, seeker: Seeker, rows: Rows) -> Iterator[Check]:
        if needed := self.needed(seeker):
            yield self.check(seeker, seeker.ledger.free(self.dimension, rows), needed)

    def check(self, seeker: Seeker, free: Ints, needed: int) -> Check:
        line, name = self.line(seeker), self.name
        return Check(
            name, free < needed, name, line=line, amounts=free, needed=needed, nomad_reason=name
        )

    def quantity(self, amount: object) -> str:
        return f"{amount:,} {self.unit}"

    def passing(self, check: Check) -> str:
        return f"with {self.quantity(check.needed)} free"

    def failing(self, check: Check) -> str:
        return f"short of {self.name}"

    def message(self, check: Check, row: int) -> str:
        short = shortfall(check, row) or 0
        free = self.quantity(max(check.needed - short, 0))
        return f"{self.quantity(short)} short of {self.name}: {free} free, {check.needed:,} wanted"


class Cores(Capacity):
    name = "cores"
    unit = "cores"
    dimension = usage.CORES

    def needed(self, seeker: Seeker) -> int:
        return seeker.cores

    def quantity(self, amount: object) -> str:
        return "1 core" if amount == 1 else super().quantity(amount)

    def message(self, check: Check, row: int) -> str:
        return f"has {self.quantity(self.actual(check, row))} free, {check.needed} wanted"


class AllocationCap(RoomRule):
    name = "max_allocs"

    def judge(self, seeker: Seeker, rows: Rows) -> Iterator[Check]:
        nodes = seeker.nodes
        if nodes.remember(self.name, lambda: any(node.max_allocs for node in nodes)):
            capped = nodes.capacity[usage.ALLOCATIONS, rows] < UNLIMITED
            free = np.where(capped, seeker.ledger.free(usage.ALLOCATIONS, rows), UNLIMITED)
            reason = "max allocation exceeded"
            yield Check(
                self.name, free < 1, "allocation slots", amounts=free, needed=1, nomad_reason=reason
            )

    def actual(self, check: Check, row: int) -> str | int | None:
        free = super().actual(check, row)
        return "no cap" if free == UNLIMITED else free

    def passing(self, check: Check) -> str:
        return "below their allocation cap"

    def failing(self, check: Check) -> str:
        return "at the allocation cap"

    def message(self, check: Check, row: int) -> str:
        return "has as many allocations as it allows"


class Cpu(Capacity):
    name = "cpu"
    unit = "MHz"
    dimension = usage.CPU

    def needed(self, seeker: Seeker) -> int:
        return seeker.cpu

    def judge(self, seeker: Seeker, rows: Rows) -> Iterator[Check]:
        if not seeker.cores:
            yield from super().judge(seeker, rows)
            return
        # A core costs what it runs at, so nodes of each speed get a check of their own.
        free, needed = seeker.ledger.free(self.dimension, rows), seeker.cpu_by_node[rows]
        for amount in np.unique(needed).tolist():
            check = self.check(seeker, free, amount)
            check.failed &= needed == amount
            yield check

    def copies(self, check: Check, seeker: Seeker, rows: Rows) -> Ints:
        if not seeker.cores:
            return super().copies(check, seeker, rows)
        return seeker.ledger.free(self.dimension, rows) // np.maximum(seeker.cpu_by_node[rows], 1)


class Memory(Capacity):
    name = "memory"
    unit = "MB"
    dimension = usage.MEMORY

    def needed(self, seeker: Seeker) -> int:
        return seeker.memory


class Disk(Capacity):
    name = "disk"
    unit = "MB"
    dimension = usage.DISK

    def needed(self, seeker: Seeker) -> int:
        return seeker.group.disk

    def line(self, seeker: Seeker) -> int | None:
        lines = seeker.group.lines
        return lines.get("size") or lines.get("ephemeral_disk")

    def passing(self, check: Check) -> str:
        return f"with {self.quantity(check.needed)} of disk free"
