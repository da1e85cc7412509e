"""Since when jobs are short, and because of what: a bounded replay of the journal."""

import threading
import time
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.advice.budget import check_time
from schedweb.advice.origins.ledger import Ledger
from schedweb.advice.origins.tracing import trace
from schedweb.advice.origins.trials import missing
from schedweb.advice.origins.values import Link, Origin, Step
from schedweb.control import clock, questions
from schedweb.control.access import Actor
from schedweb.control.models import Cluster, JournalEntry
from schedweb.control.questions import ADVICE, question
from schedweb.control.selectors import journal
from schedweb.control.selectors.trends import first_seen_short
from schedweb.control.store.past import OutsideHistory
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey
from schedweb.engine import OutOfTime, Snapshot, kinds
from schedweb.explain.volume_facts import volume_name

WRITES_BEFORE = 1_000  # that are searched, before the job was first seen short
WRITES_AFTER = 2_000
# In a busy cluster those writes cover only minutes, so changes to nodes are read from further back.
NODE_WRITES_BEFORE = 200
NODE_SECONDS_BEFORE = 24 * 3600
# A page of a small cluster traces for this long itself. Past that, it asks a question.
PAGE_SECONDS = 1.0
PAGE_NODES = 500
CACHED_SECONDS = 60  # while the cluster changes and the job's shortfall does not
MOST_CACHED = 2_000


class _Cached(NamedTuple):
    origin: Origin | None
    shortfall: object  # what the job lacked, to tell whether it is still the same
    stamp: str
    at: float


_cache: dict[tuple[int, float | None, JobKey], _Cached] = {}
_cache_lock = threading.Lock()


def origins_of(*, cluster: Cluster, user: Actor, keys: Collection[JobKey]) -> dict[JobKey, Origin]:
    """Without the jobs that lack nothing, or that the time limit left no time for."""
    found, due = _known(cluster, keys)
    if due:
        found |= _keep(cluster, _ask(cluster=cluster, user=user, keys=due))
    return _anonymous(cluster, found)


def origins_at_hand(
    cluster: Cluster, keys: Collection[JobKey]
) -> tuple[dict[JobKey, Origin], list[JobKey]]:
    """For a page, which must open at once: what is known, and the jobs to ask `origins_of` for."""
    found, due = _known(cluster, keys)
    if due and len(snapshot_of(cluster).nodes) <= PAGE_NODES:
        traced = _traced(cluster, due, time.monotonic() + PAGE_SECONDS)
        found, due = found | _keep(cluster, traced), [key for key in due if key not in traced]
    return _anonymous(cluster, found), due


def _anonymous(cluster: Cluster, origins: dict[JobKey, Origin]) -> dict[JobKey, Origin]:
    """Tracing replays the whole cluster, and all readers share its answers."""
    if (aliases := cluster.aliases) is None:
        return origins

    def unnamed(link: Link) -> Link:
        if link.job and aliases.hides(link.job):
            return replace(link, job=aliases.job(link.job), version=None, user="")
        if link.kind == "reserved":
            return replace(link, names=tuple(map(aliases.of, link.names)), user="")
        if link.kind == "volume":
            own = {volume_name(each) for each in snapshot_of(cluster).volumes.values()}
            return replace(link, names=tuple(n if n in own else "(not shown)" for n in link.names))
        return link

    return {
        key: replace(
            origin,
            changes=tuple(map(unnamed, origin.changes)),
            obstacles=tuple(map(unnamed, origin.obstacles)),
        )
        for key, origin in origins.items()
    }


@question(ADVICE)
def _ask(*, cluster: Cluster, user: Actor, keys: list[JobKey]) -> dict[JobKey, Origin | None]:
    if traced := _traced(cluster, keys, questions.deadline()):
        return traced
    raise OutOfTime("No job was traced.")


def _traced(cluster: Cluster, keys: list[JobKey], deadline: float) -> dict[JobKey, Origin | None]:
    """The latest casualties first. Jobs that fell short at about the same time share a replay."""
    cluster = cluster.unscoped()
    seen, waiting = first_seen_short(cluster, keys), snapshot_of(cluster).waiting

    def short_by(key: JobKey) -> float:
        """A wait that began later may follow a recovery that no sample caught."""
        return max(seen.get(key, cluster.now), waiting[key].since if key in waiting else 0)

    left = sorted((short_by(key), key) for key in keys)
    found: dict[JobKey, Origin | None] = {}
    try:
        while left:
            window = _window(cluster, left[-1][0])
            sharing = [key for at, key in left if at >= window.serves_from]
            left = left[: -len(sharing)]
            found |= ((each.job, each) for each in _replay(cluster, window, sharing, deadline))
            found = dict.fromkeys(sharing) | found
    except OutsideHistory:  # it has not begun, or was pruned meanwhile
        return dict.fromkeys(keys) | found
    except OutOfTime:
        pass
    return found


class _Window(NamedTuple):
    """Where a replay starts."""

    after_index: int
    at: float
    is_start_of_history: bool
    serves_from: float  # a job that fell short before this needs an earlier one


def _window(cluster: Cluster, anchor: float) -> _Window:
    first = journal.first_position(cluster)
    rows = JournalEntry.objects.filter(cluster=cluster, index__gt=first.index, at__lte=anchor)
    back = list(rows.order_by("-at", "-index").values_list("index", "at")[: WRITES_BEFORE + 1])
    if len(back) <= WRITES_BEFORE:
        return _Window(first.index, first.at, True, float("-inf"))
    return _Window(*back[-1], False, serves_from=back[WRITES_BEFORE // 2][1])


def _replay(
    cluster: Cluster, window: _Window, keys: list[JobKey], deadline: float
) -> Iterator[Origin]:
    start = journal.snapshot_at_index(cluster, window.after_index)
    entries = journal.entries(cluster, after_index=window.after_index)
    steps = (
        Step(e.at, e.username, e.change) for e in islice(entries, WRITES_BEFORE + WRITES_AFTER)
    )
    ledger = Ledger() if window.is_start_of_history else _earlier_nodes(cluster, window, deadline)
    for origin in trace(start, window.at, steps, keys, cluster.now, deadline, ledger):
        is_cut = origin.basis == "before-history" and not window.is_start_of_history
        lacking = missing(snapshot_of(cluster), origin.job)  # the replay may end before the present
        yield replace(origin, basis="unknown" if is_cut else origin.basis, missing=lacking)


def _earlier_nodes(cluster: Cluster, window: _Window, deadline: float) -> Ledger:
    writes = journal.entries(
        cluster,
        since=window.at - NODE_SECONDS_BEFORE,
        before_index=window.after_index + 1,
        kinds=[kinds.NODES.name],
        newest_first=True,
    )
    ledger = Ledger()
    for write in reversed(list(islice(writes, NODE_WRITES_BEFORE))):
        check_time(deadline)
        for kind, old, new in write.differences:
            if kind == kinds.NODES.name:
                ledger.note_node(write.at, write.username, old, new)
    return ledger


def _known(cluster: Cluster, keys: Collection[JobKey]) -> tuple[dict[JobKey, Origin], list[JobKey]]:
    """An answer that is due again is still given, if the job lacks what it did then."""
    snapshot, found, due = snapshot_of(cluster), {}, []
    for key in (key for key in keys if missing(snapshot, key)):
        cached = _cache.get(_cache_key(cluster, key))
        if cached is None or cached.shortfall != _shortfall(snapshot, key):
            due.append(key)
            continue
        if cached.origin:
            found[key] = replace(cached.origin, traced_at=cluster.now)
        if cached.stamp != cluster.stamp and not 0 <= clock.now() - cached.at < CACHED_SECONDS:
            due.append(key)
    return found, due


def _keep(cluster: Cluster, traced: dict[JobKey, Origin | None]) -> dict[JobKey, Origin]:
    snapshot = snapshot_of(cluster)
    with _cache_lock:
        if len(_cache) > MOST_CACHED:
            _cache.clear()
        for key, origin in traced.items():
            cached = _Cached(origin, _shortfall(snapshot, key), cluster.stamp, clock.now())
            _cache[_cache_key(cluster, key)] = cached
    return {key: origin for key, origin in traced.items() if origin}


def _cache_key(cluster: Cluster, key: JobKey) -> tuple[int, float | None, JobKey]:
    return cluster.pk, cluster.past.changed_at if cluster.past else None, key


def _shortfall(snapshot: Snapshot, key: JobKey) -> object:
    job, waiting = snapshot.jobs.get(key), snapshot.waiting.get(key)
    ended = frozenset(a.id for a in snapshot.allocations_of(key).values() if not a.is_serving)
    return job and job.submitted_at, missing(snapshot, key), waiting and waiting.since, hash(ended)
