"""What a plan places and takes out of service, and whether its author was shown the latter."""

from collections import Counter
from typing import NamedTuple

import msgspec

from schedweb.control.selectors.engine_types import Decision
from schedweb.domain.errors import Conflict
from schedweb.explain.headline import impact
from schedweb.explain.words import count, job_name, listing


class Disruption(msgspec.Struct, frozen=True):
    stops: int = 0  # of the job's own allocations
    evicts: dict[str, int] = {}  # by the name of the victims' job
    evicts_later: int = 0  # in the steps of the rollout after the first
    is_unknown: bool = False  # the plan took too long
    strands: int = 0  # of the evicted, those that find no other place

    @classmethod
    def of(cls, decision: Decision) -> "Disruption":
        victims = Counter(job_name(victim.job) for victim in decision.victims)
        effect, later = impact(decision.record), decision.record.later_victims
        return cls(effect.stops, dict(victims), later or 0, strands=effect.strands or 0)

    @classmethod
    def of_field(cls, text: str) -> "Disruption":
        """One that cannot be read allows nothing, so Run asks."""
        try:
            return msgspec.json.decode(text, type=cls)
        except (msgspec.DecodeError, RecursionError):
            return cls()

    def exceeds(self, shown: "Disruption") -> bool:
        """Also true if it evicts as many allocations, but of another job."""
        return (
            (self.is_unknown and not shown.is_unknown)
            or self.stops > shown.stops
            or self.evicts_later > shown.evicts_later
            or self.strands > shown.strands
            or any(number > shown.evicts.get(name, 0) for name, number in self.evicts.items())
        )

    @property
    def field(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def words(self) -> str:
        """A clause to put after "would"."""
        victims = [f"{count(n, 'allocation')} of {name}" for name, n in self.evicts.items()]
        clauses = [f"evict {listing(victims, limit=5)}"] if victims else []
        if self.evicts_later:
            clauses.append(f"evict {count(self.evicts_later, 'allocation')} later in its rollout")
        if self.strands:
            clauses.append(f"leave {count(self.strands, 'allocation')} with no place")
        if self.stops:
            clauses.append(f"stop {count(self.stops, 'running allocation')}")
        return ", and ".join(clauses)


class NotShown(Conflict):
    """Run may take more out of service than its author has accepted."""

    def __init__(self, disruption: Disruption) -> None:
        super().__init__("Running it may stop or evict more than you have been shown.")
        self.disruption = disruption


class Total(NamedTuple):
    placed: int
    wanted: int
    groups: int  # less those that the job no longer has
    short: int  # groups
    tone: str


def total_of(decision: Decision) -> Total:
    record = decision.record
    placed = sum(group.placed for group in record.groups)
    effect = impact(record)
    if_it_fits = "warn" if effect.stops or effect.evicts or record.not_known else "good"
    if effect.strands:
        if_it_fits = "bad"
    return Total(
        placed,
        wanted=sum(group.wanted for group in record.groups),
        groups=sum(bool(group.wanted or group.failure) for group in record.groups),
        short=sum(group.failure is not None for group in record.groups),
        tone=if_it_fits if record.fits else "warn" if placed else "bad",
    )
