"""The circumstances of one decision: its time, its deadline and its seeded randomness."""

import random
import time
from functools import cached_property


class OutOfTime(Exception):
    """The decision ran past its deadline."""


class DecisionContext:
    """What one decision needs besides its snapshot, passed in so that deciding stays pure."""

    def __init__(
        self, now: float, seed: object, evaluation_id: str = "", deadline: float | None = None
    ) -> None:
        """New ids depend on these arguments alone, so no two decisions may have them all alike."""
        self.now, self.evaluation_id = now, evaluation_id
        self._seed, self._deadline = seed, deadline

    @cached_property
    def random(self) -> random.Random:
        return random.Random(repr((self.now, self._seed, self.evaluation_id)))

    def new_id(self) -> str:
        """An id in the form of a UUID, as Nomad's clients expect."""
        digits = f"{self.random.getrandbits(128):032x}"
        return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

    def check_time(self) -> None:
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise OutOfTime("The evaluation ran past its deadline.")
