"""A cluster's past: its snapshot at any kept moment, and the changes between two moments."""

import copy
import math
from collections.abc import Collection, Iterator
from functools import cached_property, reduce
from itertools import groupby
from operator import attrgetter, or_
from typing import NamedTuple

from django.db.models import Q, QuerySet

from schedweb.control import clock
from schedweb.control.models import Checkpoint, Cluster, Evaluation, JournalEntry, Mirror
from schedweb.control.models.clusters import Past
from schedweb.control.store import journal, journal_format
from schedweb.control.store.database import ROWS_AT_ONCE, consistent_read
from schedweb.control.store.journal import RESTORE, Position
from schedweb.control.store.journal_format import POLICY as POLICY
from schedweb.control.store.journal_format import Difference as Difference
from schedweb.control.store.journal_format import counterpart
from schedweb.control.store.past import OutsideHistory as OutsideHistory
from schedweb.control.store.save import as_json
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.domain.queue import FOLLOW_UP, WOKEN
from schedweb.engine import Change, Snapshot
from schedweb.engine import kinds as state_kinds
from schedweb.explain.words import instant


class Surroundings(NamedTuple):
    """Where a past moment lies."""

    age: float
    earlier: float | None  # a moment without its last change
    later: float | None  # the time of the next change
    unread_since: float | None  # set if a mirror was out of date then


class Entry:
    """One write that changed the cluster's state. Its values are decoded when first asked for."""

    def __init__(self, row: JournalEntry) -> None:
        self._row = row
        self.index, self.at = row.index, row.at
        self.username, self.action, self.target = row.username, row.action, row.target

    @cached_property
    def change(self) -> Change:
        row = self._row
        change = journal_format.unpack_change(bytes(row.data))
        return journal.with_whole_jobs(row.cluster_id, change, row.mapping_version)

    @cached_property
    def differences(self) -> list[Difference]:
        return _differences([self._row])[self.index]

    @property
    def deployment_differences(self) -> list[Difference]:
        """Far cheaper than all of them, since allocations and jobs are not decoded."""
        name = state_kinds.DEPLOYMENTS.name
        return journal_format.unpack_differences(bytes(self._row.data), of_kind=name)


def differences_at(cluster: Cluster, indexes: Collection[int]) -> dict[int, list[Difference]]:
    """Those of a page of writes, by index. More writes cost no more queries."""
    rows = list(JournalEntry.objects.filter(cluster=cluster, index__in=indexes))
    by_mapping = groupby(sorted(rows, key=attrgetter("index")), attrgetter("mapping_version"))
    return {index: own for _, same in by_mapping for index, own in _differences([*same]).items()}


def _differences(rows: list[JournalEntry]) -> dict[int, list[Difference]]:
    """Of rows that share their cluster and their mapping."""
    name = state_kinds.JOBS.name
    found = {row.index: journal_format.unpack_differences(bytes(row.data)) for row in rows}
    sides = (both for own in found.values() for kind, *both in own if kind == name)
    jobs = (job for both in sides for job in both if job)
    whole = journal.job_completer(rows[0].cluster_id, jobs, rows[0].mapping_version)

    def completed(each: Difference) -> Difference:
        kind, before, after = each
        if kind != name:
            return each
        return Difference(kind, before and whole(before), after and whole(after))

    return {index: list(map(completed, own)) for index, own in found.items()}


def history_start(cluster: Cluster) -> float:
    """The earliest moment that can be opened."""
    return first_position(cluster).at


def cluster_at(cluster: Cluster, at: float) -> Cluster:
    """The cluster with every change up to and including that time. It cannot be written to.

    `snapshot_of` gives its state, and its `index` is that of the last write by then.
    """
    with consistent_read():
        return _as_of(cluster, position_at(cluster, at), at)


def cluster_as_of(cluster: Cluster, at: float | None) -> Cluster:
    """For a moment that may be left out, which means the present."""
    return cluster if at is None else cluster_at(cluster, at)


def snapshot_at_index(cluster: Cluster, index: int) -> Snapshot:
    """After the write with that index."""
    with consistent_read():
        first = first_position(cluster)
        if index < first.index:
            raise _too_early(cluster, first)
        found = _entries(cluster, first).filter(index__lte=index).order_by("-index")
        position = _position(found) or first
        return snapshot_of(_as_of(cluster, position, position.at))


def entries(
    cluster: Cluster,
    since: float | None = None,
    until: float | None = None,
    *,
    after_index: int | None = None,
    before_index: int | None = None,
    kinds: Collection[str] = (),
    newest_first: bool = False,
) -> Iterator[Entry]:
    """The writes after `since` and up to `until`; with `kinds`, those that changed one of them."""
    with consistent_read():
        first = first_position(cluster)
        # As bounds on the index, so that each batch is a range of the journal's key.
        start = first if since is None else _last_by(cluster, first, since)
        end = None if until is None else _last_by(cluster, first, until)
    found = JournalEntry.objects.filter(cluster=cluster)
    if kinds:
        found = found.filter(reduce(or_, (Q(kinds__contains=f" {name} ") for name in kinds)))
    low = max(start.index, after_index or 0)
    ends = (before_index, end and end.index + 1, cluster.past and cluster.index + 1)
    high = min((index for index in ends if index is not None), default=2**62)
    found = found.order_by("-index" if newest_first else "index")
    while rows := list(found.filter(index__gt=low, index__lt=high)[:ROWS_AT_ONCE]):
        yield from map(Entry, rows)
        if len(rows) < ROWS_AT_ONCE:
            return
        low, high = (low, rows[-1].index) if newest_first else (rows[-1].index, high)


def differences_between(before: Snapshot, after: Snapshot) -> list[Difference]:
    """The net change. An allocation that has become history by `after` counts as removed."""
    found = [Difference(POLICY, before.policy, after.policy)] * (before.policy != after.policy)
    for kind in state_kinds.KINDS:
        for new in after.values(kind):
            is_job = kind is state_kinds.JOBS  # newest against newest, whatever their versions
            old = before.jobs.get(new.key) if is_job else counterpart(before, kind, new)
            if old is not new and old != new:
                found.append(Difference(kind.name, old, new))
        gone = (old for old in before.values(kind) if counterpart(after, kind, old) is None)
        found += [Difference(kind.name, old, None) for old in gone]
    return found


def first_position(cluster: Cluster) -> Position:
    if first := _position(Checkpoint.objects.filter(cluster_id=cluster.pk).order_by("index")):
        return first
    raise OutsideHistory(f'"{cluster.name}" has no history yet. It begins at the next start.')


def position_at(cluster: Cluster, at: float) -> Position:
    """The last write at or before that time, which must be one that the journal covers."""
    if not math.isfinite(at):
        raise Refused("A moment is a number of seconds since 1970.")
    if at > clock.now():
        raise Refused(f"That moment is in the future. It is now {instant(clock.now())}.")
    first = first_position(cluster)
    if at < first.at:
        raise _too_early(cluster, first)
    position = _last_by(cluster, first, at)
    following = _following(cluster, position.index)
    if following and following.action == RESTORE and (following.lost_since or at) < at:
        raise OutsideHistory(
            f'The history of "{cluster.name}" has a gap from {instant(following.lost_since or at)},'
            f" when a backup was made, to {instant(following.at)}, when it was restored."
        )
    return position


def next_change_at(cluster: Cluster, index: int) -> float | None:
    """The time of the first change after the write with that index."""
    following = _following(cluster, index)
    return following.at if following else None


def change_after(cluster: Cluster, at: float) -> float | None:
    """The time of the first change after that time."""
    later = JournalEntry.objects.filter(cluster_id=cluster.pk, at__gt=at).order_by("at")
    return later.values_list("at", flat=True).first()


def surroundings(cluster: Cluster) -> Surroundings:
    """Of a cluster that was opened at a past moment."""
    assert cluster.past is not None
    at, changed_at = cluster.past
    first, following = first_position(cluster), _following(cluster, cluster.index)
    before = _last_by(cluster, first, math.nextafter(changed_at, 0)).at
    unread_since = following.lost_since if following else None
    if mirror := getattr(cluster, "mirror", None) if cluster.is_mirror else None:
        unread_since = unread_since or mirror_unread_since(mirror)
    return Surroundings(
        age=clock.now() - at,
        earlier=before if before < changed_at else None,
        later=following.at if following else None,
        unread_since=unread_since if unread_since and unread_since <= at else None,
    )


def mirror_unread_since(mirror: Mirror) -> float | None:
    """When it last read Nomad, if the reads since then have failed or are overdue."""
    if mirror.succeeded_at is None:
        return mirror.cluster.created_at
    return mirror.succeeded_at if mirror.is_unread else None


def evaluations_by_then(cluster: Cluster) -> QuerySet[Evaluation]:
    """The cluster's evaluations. For a past moment, only the rows that are still as they were."""
    own = Evaluation.objects.filter(cluster=cluster)
    return own.filter(modified_at__lte=cluster.past.at) if cluster.past else own


def pending_then(cluster: Cluster) -> QuerySet[Evaluation]:
    """Those that had been asked for and not yet decided, other than retries of waiting work."""
    asked = Evaluation.objects.filter(cluster=cluster, created_at__lte=cluster.now, previous_id="")
    undecided = asked.filter(Q(status="pending") | Q(modified_at__gt=cluster.now))
    return (
        undecided.none() if cluster.is_mirror else undecided.exclude(trigger__in=(FOLLOW_UP, WOKEN))
    )


def _following(cluster: Cluster, index: int) -> JournalEntry | None:
    later = JournalEntry.objects.filter(cluster_id=cluster.pk, index__gt=index)
    return later.defer("data").order_by("index").first()


def _last_by(cluster: Cluster, first: Position, at: float) -> Position:
    found = JournalEntry.objects.filter(cluster_id=cluster.pk, at__lte=at).order_by("-at", "-index")
    last = _position(found)
    return last if last and last.index > first.index else first


def _entries(cluster: Cluster, after: Position) -> QuerySet[JournalEntry]:
    return JournalEntry.objects.filter(cluster=cluster, index__gt=after.index)


def _position(rows: QuerySet[JournalEntry] | QuerySet[Checkpoint]) -> Position | None:
    return next((Position(*row) for row in rows.values_list("index", "stamp", "at")[:1]), None)


def _too_early(cluster: Cluster, first: Position) -> OutsideHistory:
    began = instant(math.ceil(first.at))
    return OutsideHistory(f'That is before the history of "{cluster.name}" begins, at {began}.')


def _as_of(cluster: Cluster, position: Position, at: float) -> Cluster:
    then = copy.copy(cluster)
    then.past, then.index, then.stamp = Past(at, position.at), position.index, position.stamp
    policy = snapshot_of(then.unscoped()).policy
    then.mode, then.policy_data = policy.mode, as_json(policy)
    return then
