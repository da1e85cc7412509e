"""What is compared after each step."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

JOB = "web"  # the one job of every history


class Live(NamedTuple):
    """A live allocation, less its node and index, on which the two may rightly differ."""

    group: str
    version: int
    client_status: str


@dataclass(frozen=True)
class Outcome:
    version: int = -1
    deployment: str = "none"  # the latest one's status
    live: tuple[Live, ...] = ()  # sorted
    refused: bool = False

    def __str__(self) -> str:
        counts = Counter(self.live).items()
        live = ", ".join(f"{n} {a.group} v{a.version} {a.client_status}" for a, n in counts)
        refused = "refused; " if self.refused else ""
        return f"{refused}job v{self.version}, deployment {self.deployment}, {live or 'none live'}"


NEVER_SETTLED = Outcome(deployment="never settled")
