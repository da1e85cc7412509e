"""How much the waiting work lacks."""

from collections import Counter

from schedweb.domain.job import JobKey
from schedweb.engine import Snapshot


def lacking(snapshot: Snapshot, key: JobKey) -> Counter[str]:
    """How many allocations each group lacks.

    A stuck rollout waits for one allocation, but lacks all that it must replace.
    """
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
