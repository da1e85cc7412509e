"""The circumstances of one decision: its time, its deadline and its seeded randomness."""

import math
import random
import time
from functools import cached_property
from typing import NamedTuple


class OutOfTime(Exception):
    """The decision ran past its deadline."""


class PartSize(NamedTuple):
    """How much one decision may place before it leaves the rest to another."""

    placements: int
    seconds: float  # from its first placement


class DecisionContext:
    """What one decision needs besides its snapshot, passed in so that deciding stays pure."""

    def __init__(
        self,
        now: float,
        seed: object,
        evaluation_id: str = "",
        deadline: float | None = None,
        part_size: PartSize | None = None,
    ) -> None:
        """New ids depend on these arguments alone, so no two decisions may have them all alike."""
        self.now, self.evaluation_id = now, evaluation_id
        self._seed, self._deadline, self._part_size = seed, deadline, part_size
        self._placements, self._part_deadline = 0, math.inf

    @cached_property
    def random(self) -> random.Random:
        return random.Random(repr((self.now, self._seed, self.evaluation_id)))

    def new_id(self) -> str:
        """An id in the form of a UUID, as Nomad's clients expect."""
        digits = f"{self.random.getrandbits(128):032x}"
        return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

    def count_placement(self) -> None:
        if self._part_size and not self._placements:
            until = time.monotonic() + self._part_size.seconds
            self._part_deadline = min(until, self._deadline or math.inf)
        self._placements += 1

    def part_is_full(self) -> bool:
        """Never before the first placement, so that every part makes progress."""
        size = self._part_size
        return size is not None and (
            self._placements >= size.placements or time.monotonic() > self._part_deadline
        )

    def check_time(self) -> None:
        if self._part_size and self._placements:
            return  # `part_is_full` ends it instead, and what it has placed is kept
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise OutOfTime("The evaluation ran past its deadline.")
