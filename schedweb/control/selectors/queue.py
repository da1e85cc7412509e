"""What waits in a cluster, and why."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from schedweb.control import clock
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.store.snapshots import indexed_snapshot, snapshot_of
from schedweb.domain.job import JobKey
from schedweb.domain.queue import FOLLOW_UP, Waiting
from schedweb.engine import Snapshot, shares
from schedweb.explain.quotas import place_text
from schedweb.explain.waiting import wakes_on, wakes_when

State = Literal["active", "backing-off", "delayed", "unschedulable"]
STATES: tuple[State, ...] = ("active", "backing-off", "delayed", "unschedulable")


@dataclass(frozen=True, slots=True)
class QueueEntry:
    """A job, gang or reservation that has a pending or blocked evaluation."""

    key: JobKey
    kind: Literal["job", "gang", "reservation"]
    state: State
    priority: int
    since: float
    until: float | None  # when its delay or back-off ends
    evaluation: Evaluation  # the pending or blocked one
    waiting: Waiting | None  # its `evaluation_id` is the last attempt, whose record says why
    why: str  # the last attempt's summary
    standing: str = ""  # under fair share, where it stands and why

    @property
    def attempts(self) -> int:
        return self.waiting.attempts if self.waiting else 0

    @property
    def as_of(self) -> float | None:
        """When `why` was found."""
        return self.waiting.tried_at if self.waiting else None

    @property
    def wakes_on(self) -> str:
        return wakes_on(self.waiting) if self.waiting else ""

    @property
    def wakes_when(self) -> str:
        return wakes_when(self.waiting) if self.waiting else ""


def queue_entries(cluster: Cluster) -> list[QueueEntry]:
    """One for each job, gang or reservation with an open evaluation, in the order of service."""
    rows = list(Evaluation.objects.filter(cluster=cluster, status__in=("pending", "blocked")))
    snapshot, now = snapshot_of(cluster), clock.now()
    reasons = {row.key: row.summary for row in rows if row.summary}
    entries = [_entry(row, snapshot, reasons.get(row.key, ""), now) for row in rows]
    entries = [e for e in entries if e.state != "delayed"] + _next_delays(entries, snapshot)
    entries.sort(key=lambda e: (STATES.index(e.state), -e.priority, e.since, e.evaluation.pk))
    foremost: dict[JobKey, QueueEntry] = {}
    for entry in entries:
        foremost.setdefault(entry.key, entry)
    if not snapshot.policy.shares_fairly:
        return list(foremost.values())
    return _by_share(list(foremost.values()), indexed_snapshot(cluster).snapshot)


def _next_delays(entries: list[QueueEntry], snapshot: Snapshot) -> list[QueueEntry]:
    """Each job's first delayed evaluation that still has something to do.

    One stays pending although its allocation has been replaced early or given up.
    """
    first: dict[JobKey, QueueEntry] = {}
    for entry in sorted((e for e in entries if e.state == "delayed"), key=lambda e: e.until or 0):
        if entry.key in first:
            continue
        owed = (
            a.reschedule_at for a in snapshot.allocations_of(entry.key).values() if a.is_current
        )
        is_owed = any(at is not None and at <= (entry.until or 0) for at in owed)
        if is_owed or entry.evaluation.trigger == FOLLOW_UP:
            first[entry.key] = entry
    return list(first.values())


def _by_share(entries: list[QueueEntry], snapshot: Snapshot) -> list[QueueEntry]:
    """`snapshot` has every namespace's work, even if `entries` are only the reader's."""
    all_shares = shares.Shares(snapshot)
    standings, weighted = all_shares.standings(), cache(all_shares.weighted)
    waiting: dict[int, set[str]] = defaultdict(set)
    for key, each in snapshot.waiting.items():
        if not key.is_reservation:
            waiting[each.priority].add(key.namespace)
    seen: Counter[tuple[int, str]] = Counter()

    @cache
    def ahead_and_tied(priority: int, name: str) -> tuple[int, int]:
        others = [weighted(other) for other in waiting[priority] - {name}]
        return sum(other < weighted(name) for other in others), others.count(weighted(name))

    def with_standing(entry: QueueEntry) -> QueueEntry:
        name, priority = entry.key.namespace, entry.priority
        if name not in standings or not entry.waiting:
            return entry
        ahead, tied = ahead_and_tied(priority, name)
        jobs = seen[priority, name]
        text = place_text(name, standings[name], namespaces=ahead, jobs=jobs, tied=tied)
        seen[priority, name] += 1
        return replace(entry, standing=text)

    def order(entry: QueueEntry) -> tuple[int, int, float]:
        share = weighted(shares.namespace_of(snapshot, entry.key))
        return STATES.index(entry.state), -entry.priority, share

    return list(map(with_standing, sorted(entries, key=order)))


def _entry(row: Evaluation, snapshot: Snapshot, why: str, now: float) -> QueueEntry:
    key, job = row.key, snapshot.jobs.get(row.key)
    is_gang = job is not None and job.gang is not None and job.gang_state == "gathering"
    waiting = snapshot.waiting.get(key)
    state, until = _state(row, now)
    return QueueEntry(
        key=key,
        kind="reservation" if key.is_reservation else "gang" if is_gang else "job",
        state=state,
        priority=row.priority,
        since=waiting.since if waiting else row.created_at,
        until=until,
        evaluation=row,
        waiting=waiting,
        why=why,
    )


def _state(row: Evaluation, now: float) -> tuple[State, float | None]:
    if row.status == "blocked":
        return "unschedulable", None
    if row.due_at is not None and row.due_at > now:
        return "delayed", row.due_at
    if row.backoff_until is not None and row.backoff_until > now:
        return "backing-off", row.backoff_until
    return "active", None
