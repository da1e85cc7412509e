"""How much the waiting work lacks."""

from collections import Counter

from schedweb.domain.job import JobKey
from schedweb.engine.lifecycle import waking
from schedweb.engine.seeker import Request, Seeker
from schedweb.engine.snapshot import Snapshot


def lacking(snapshot: Snapshot, key: JobKey) -> Counter[str]:
    """By group. A stuck rollout waits for one allocation, but lacks all that it must replace."""
    entry, job = snapshot.waiting.get(key), snapshot.jobs.get(key)
    if entry is None:
        return Counter()
    own = snapshot.allocations_of(key).values()
    outdated = Counter(a.group for a in own if job and a.live and a.version != job.version)
    return Counter(
        {g.name: max(g.count, outdated[g.name] if g.replacing else 0) for g in entry.groups}
    )


def backlog(snapshot: Snapshot) -> Counter[tuple[JobKey, str]]:
    groups = ((key, lacking(snapshot, key)) for key in snapshot.waiting)
    return Counter({(key, name): n for key, short in groups for name, n in short.items()})


def frees_no_room(snapshot: Snapshot) -> bool:
    """Whether placing what waits only takes room, which the proofs of "fewest" rest on.

    A rollout stops predecessors, a gang gives up placeholders, and an owner takes held room.
    """
    for key, entry in snapshot.waiting.items():
        if entry.gang_deadline is not None or any(g.replacing or g.fallback for g in entry.groups):
            return False
        job = snapshot.jobs.get(key)
        if job and any(held.is_owned_by(job) for held in snapshot.reservations.values()):
            return False
        if job and any(
            a.live and a.version != job.version for a in snapshot.allocations_of(key).values()
        ):
            return False
    return not snapshot.nodes.draining


def waiting_seeker(snapshot: Snapshot, key: JobKey, name: str) -> Seeker | None:
    """What seeks a node for the first allocation, or hold, that a waiting group lacks."""
    entry = snapshot.waiting.get(key)
    waiting = next((group for group in entry.groups if group.name == name), None) if entry else None
    seeker = waking.seeker_of(snapshot, entry, name) if entry else None
    if waiting is None or seeker is None:
        return None
    seeker.request = Request(waiting.index)
    for old in snapshot.allocations_of(key).values() if waiting.replacing else ():
        if old.live and (old.group, old.index) == (name, waiting.index) and not old.canary:
            seeker.ledger.release(old)
    return seeker
