"""Facts about a divergence that several of the conditions ask for."""

from collections import Counter
from collections.abc import Callable, Iterable

from conformance.lockstep.divergence import Divergence, GroupDivergence
from conformance.lockstep.outcome import Live
from conformance.machines import Json
from conformance.replay.state import is_live


def is_same_job(d: Divergence) -> bool:
    return (d.ours.version, d.ours.refused) == (d.theirs.version, d.theirs.refused)


def promotes_itself(g: GroupDivergence) -> bool:
    return g.awaits_promotion and g.progress["AutoPromote"]


def failed_allocations(g: GroupDivergence) -> list[Json]:
    return [a for a in g.allocations if a["ClientStatus"] == "failed"]


def ended_canaries(d: Divergence, g: GroupDivergence) -> int:
    """Not counting the failed, which Nomad reschedules."""
    failed = g.count(JobVersion=d.theirs.version, ClientStatus="failed")
    return ended_by_version(g)[d.theirs.version] - failed


def all_differing(d: Divergence, holds: Callable[[GroupDivergence], object]) -> bool:
    return bool(d.groups()) and all(map(holds, d.groups()))


def is_held(d: Divergence, g: GroupDivergence) -> bool:
    return g.awaits_promotion or d.theirs.deployment in ("failed", "paused")


def ended_by_version(g: GroupDivergence) -> Counter[int]:
    return Counter(a["JobVersion"] for a in g.allocations if not is_live(a))


def old_failures(d: Divergence, g: GroupDivergence) -> int:
    failed = {"DesiredStatus": "run", "ClientStatus": "failed"}
    return g.count(**failed) - g.count(**failed, JobVersion=d.theirs.version)


def statuses_of(d: Divergence) -> tuple[str, str]:
    return d.ours.deployment, d.theirs.deployment


def versions_of(live: Iterable[Live]) -> set[int]:
    return {allocation.version for allocation in live}


def by_version(live: Iterable[Live]) -> Counter[int]:
    return Counter(allocation.version for allocation in live)


def older_than_newest(d: Divergence, live: Counter[Live]) -> list[Live]:
    return [allocation for allocation in live.elements() if allocation.version != d.ours.version]


def newest_count(d: Divergence, live: Counter[Live]) -> int:
    return live.total() - len(older_than_newest(d, live))
