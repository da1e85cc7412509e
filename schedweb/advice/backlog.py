"""How much the waiting work lacks."""

from collections import Counter

import numpy as np

from schedweb.domain.job import JobKey
from schedweb.engine.lifecycle import waking
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.fit import feasible_nodes
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.state.arrays import Mask
from schedweb.engine.state.snapshot import Snapshot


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


def loosening(snapshot: Snapshot) -> Mask:
    """The nodes where placing what waits could free room, and the proofs of "fewest" do not hold.

    A rollout stops predecessors, a gang gives up placeholders, and an owner takes held room.
    """
    loose, row_of = np.zeros(len(snapshot.nodes), np.bool_), snapshot.nodes.row
    for key, entry in snapshot.waiting.items():
        job = snapshot.jobs.get(key)
        if job is None:
            continue
        own, reservations = snapshot.allocations_of(key).values(), snapshot.reservations.values()
        freed = [a.node_id for a in own if a.live and (a.version != job.version or a.canary)]
        held = (r for r in reservations if r.gang == key or r.is_owned_by(job))
        freed += [hold.node_id for reservation in held for hold in reservation.holds]
        loose[[row_of[id] for id in freed if id in row_of]] = True
        if freed or entry.gang_deadline is not None:
            for group in job.groups:
                loose |= feasible_nodes(PlacementContext(ProposedUsage(snapshot, job), group))
    return loose


def waiting_context(snapshot: Snapshot, key: JobKey, name: str) -> PlacementContext | None:
    """What seeks a node for the first allocation, or hold, that a waiting group lacks."""
    entry = snapshot.waiting.get(key)
    waiting = next((group for group in entry.groups if group.name == name), None) if entry else None
    context = waking.context_of_waiting(snapshot, entry, name) if entry else None
    if waiting is None or context is None:
        return None
    context.request = Request(waiting.index)
    for old in snapshot.allocations_of(key).values() if waiting.replacing else ():
        if old.live and (old.group, old.index) == (name, waiting.index) and not old.canary:
            context.proposed.release(old)
    return context
