"""What changed in a cluster, by whom, and in which fields."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from django.db.models import Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from schedweb.control import access, models
from schedweb.control.access import Visitor
from schedweb.control.models import Cluster, TimelineEntry
from schedweb.control.models.clusters import StampedRow
from schedweb.control.models.scoping import searchable
from schedweb.control.models.timeline import MANY_NODES
from schedweb.control.selectors import journal
from schedweb.control.selectors.rows import containing
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import Job, JobKey
from schedweb.domain.node import Node
from schedweb.domain.policy import Policy
from schedweb.domain.value import Value
from schedweb.explain.words import listing
from schedweb.formats.inventory.comparing import Difference
from schedweb.formats.timeline import PLAIN_KINDS, name_of, namespace_of
from schedweb.formats.value_changes import value_changes

MOST_FOLDED = 2_000  # the latest entries that one listing reads
MOST_IN_BRIEF = 300  # likewise, for the few lines on another page
MOST_COMPARED = 1_000_000  # characters of jobs, for one listing
NOT_COMPARED = Difference("fields", "", "too many to compare here; see the job's versions")
FOLD_SECONDS = 120
# What comes back by itself is a repeat for longer. Nomad's longest usual delay is an hour.
REPEAT_SECONDS = 3_900
_RECURRING = ("AllocationFailed", "FailedScheduling", "Scheduled", "JobLaunched", "JobPurged")
_OF_VERSIONS = ("JobSubmitted", "JobScaled")
_OF_PLAIN_KINDS = {f"{kind.type.__name__}Changed": kind.name for kind in PLAIN_KINDS}
_WITH_DIFFERENCES = (*_OF_VERSIONS, *_OF_PLAIN_KINDS, "NodeUpdated", "SettingsChanged")

_SEARCHED = ("kind", "object", "summary", "username")


class Selection(NamedTuple):
    """Which entries. Both times are included, and `node` is a name or an id."""

    since: float | None = None
    until: float | None = None
    job: str = ""
    namespace: str = ""
    node: str = ""
    type: str = ""
    kind: str = ""
    search: str = ""


@dataclass(slots=True)
class Item:
    """An entry, with the later ones that are folded into it."""

    entry: TimelineEntry
    repeats: list[TimelineEntry] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)

    @property
    def count(self) -> int:
        return sum(each.count for each in (self.entry, *self.repeats))

    @property
    def last_at(self) -> float:
        return max(each.last_at for each in (self.entry, *self.repeats))

    @property
    def has_lasted(self) -> bool:
        return self.last_at - self.entry.at > FOLD_SECONDS

    @property
    def text(self) -> str:
        """Its summary, and its first few differences."""
        changes = listing(list(map(str, self.differences)), limit=5)
        return f"{self.entry.summary} Changes: {changes}." if changes else self.entry.summary

    @property
    def others(self) -> list[TimelineEntry]:
        """The repeats that say something else, or were made by someone else."""
        own = (self.entry.summary, self.entry.username)
        return [each for each in self.repeats if (each.summary, each.username) != own]


def timeline(cluster: Cluster, selection: Selection) -> QuerySet[TimelineEntry]:
    """Newest first."""
    rows = TimelineEntry.objects.filter(cluster=cluster).defer("node_ids").order_by("-at", "-pk")
    exact = {
        "at__gte": selection.since,
        "at__lte": selection.until,
        "seen_at__lte": cluster.past and cluster.now,
        "job_id": selection.job,
        "namespace": selection.namespace,
        "type": selection.type,
        "kind": selection.kind,
    }
    rows = rows.filter(**{name: value for name, value in exact.items() if value not in (None, "")})
    if selection.node:
        rows = _on_nodes(rows, _node_ids(cluster, selection.node))
    if text := selection.search:
        tests = (containing(name, text) for name in searchable(rows, _SEARCHED))
        rows = rows.filter(Q(*tests, _connector=Q.OR))
    return rows


def timeline_of(cluster: Cluster, key: JobKey, selection: Selection) -> QuerySet[TimelineEntry]:
    """Of a job or a reservation, less the entries of an earlier one that had its name."""
    rows = timeline(cluster, selection._replace(job=key.id, namespace=key.namespace))
    own: QuerySet[StampedRow] = (
        models.Reservation.objects.filter(cluster=cluster, name=key.id)
        if key.is_reservation
        else models.Job.objects.filter(cluster=cluster, namespace=key.namespace, job_id=key.id)
    )
    made = own.filter(create_index__lte=cluster.index)
    return rows.filter(index__gte=Coalesce(Subquery(made.values("create_index")), 0))


def folded(cluster: Cluster, newest_first: Iterable[TimelineEntry]) -> list[Item]:
    """Each run of alike entries stands where it began, so that repeats never rise above news."""
    items: list[Item] = []
    runs: dict[str, int] = {}  # the place in `items` of the latest run of each likeness
    news: dict[object, int] = {}  # that of each subject's latest change, which no repeat may pass
    for entry in reversed(list(newest_first)):
        if entry.last_at > cluster.now:  # how often it had been retried by then is not kept
            entry.count, entry.last_at = 1, entry.at
        subject, place = entry.key or entry.node_id or entry.object, runs.get(entry.likeness, -1)
        if place >= news.get(subject, 0) and _continues(items[place], entry):
            items[place].repeats.append(entry)
        else:
            place = runs[entry.likeness] = len(items)
            items.append(Item(entry))
        if entry.spell or entry.kind not in _RECURRING:
            news[subject] = place
    return items[::-1]


def _continues(run: Item, entry: TimelineEntry) -> bool:
    """A new spell of waiting is news, and so is a change whose own differences a fold hides."""
    if entry.spell or entry.kind in (*_OF_VERSIONS, "NamespaceChanged", "SettingsChanged"):
        return False
    last = (run.repeats or [run.entry])[-1]
    return entry.at - last.at <= (REPEAT_SECONDS if entry.kind in _RECURRING else FOLD_SECONDS)


def in_brief(
    cluster: Cluster, user: Visitor, rows: QuerySet[TimelineEntry], most: int, node: str = ""
) -> list[Item]:
    items = folded(cluster, rows[:MOST_IN_BRIEF])[:most]
    return with_differences(cluster, user, items, node)


def with_differences(
    cluster: Cluster, user: Visitor, items: Sequence[Item], node: str = ""
) -> list[Item]:
    """Read them from the journal. Of an entry that many nodes share, only those of `node`."""
    wanted = [
        item
        for item in items
        if item.entry.kind in _WITH_DIFFERENCES and (node or item.entry.node_id != MANY_NODES)
    ]
    # Each item takes only the differences of its own subject.
    by_index = journal.differences_at(cluster.unscoped(), {item.entry.index for item in wanted})
    edits = {index: list(_edits(own)) for index, own in by_index.items()}
    allowance, is_open = MOST_COMPARED, cache(partial(access.can_see_sources, user, cluster))
    for item in wanted:
        sees_sources = is_open(item.entry.namespace)
        for kind, before, after in edits.get(item.entry.index, ()):
            if not _is_about(item.entry, kind, before, after, node):
                continue
            size = len(before.document) + len(after.document) if isinstance(after, Job) else 0
            if size > allowance:
                item.differences = [NOT_COMPARED]
            else:
                allowance -= size
                fields = value_changes(before, after, sees_sources=sees_sources)
                item.differences = [*_versions_spanned(before, after), *fields]
    return list(items)


def _versions_spanned(before: Value, after: Value) -> Iterator[Difference]:
    """A mirror may not have read the versions between, whose changes are then among these."""
    if isinstance(before, Job) and isinstance(after, Job) and after.version > before.version + 1:
        yield Difference("version", str(before.version), str(after.version))


def _edits(differences: list[journal.Difference]) -> Iterator[journal.Difference]:
    """Where a write has several versions of a job, each is compared with the one before it."""
    jobs = (each.after for each in differences if isinstance(each.after, Job))
    versions = {(job.key, job.version): job for job in jobs}
    for kind, before, after in differences:
        previous = isinstance(after, Job) and versions.get((after.key, after.version - 1))
        if after and (previous or before):
            yield journal.Difference(kind, previous or before, after)


def _is_about(entry: TimelineEntry, kind: str, before: Value, after: Value, node: str) -> bool:
    if isinstance(after, Job) and isinstance(before, Job):
        # A mirror may read several versions at once, and dates each entry as its version.
        is_its_time = entry.at in (after.submitted_at, entry.seen_at)
        is_version = entry.kind in _OF_VERSIONS and after.version > before.version
        return is_version and after.key == entry.key and is_its_time
    if isinstance(after, Node):
        is_chosen = entry.node_id == MANY_NODES and node in (after.id, after.name)
        return entry.kind == "NodeUpdated" and (after.id == entry.node_id or is_chosen)
    if isinstance(after, Policy):
        return entry.kind == "SettingsChanged"
    is_named = name_of(after) == entry.object and entry.namespace in ("", namespace_of(after))
    return _OF_PLAIN_KINDS.get(entry.kind) == kind and is_named


def _node_ids(cluster: Cluster, name: str) -> set[str]:
    """A node that has left is known by the entries that name it."""
    nodes = snapshot_of(cluster).nodes
    if nodes.get(name):
        return {name}
    named = TimelineEntry.objects.filter(cluster=cluster, object=name, job_id=None)
    earlier = named.filter(node_id__isnull=False).values_list("node_id", flat=True).distinct()
    return {name, *(node.id for node in nodes if node.name == name), *filter(None, earlier)}


def _on_nodes(rows: QuerySet[TimelineEntry], ids: set[str]) -> QuerySet[TimelineEntry]:
    shared = (Q(node_ids__contains=f"\n{id}\n") for id in ids)
    own = Q(~Q(node_id=MANY_NODES), *shared, _connector=Q.OR)
    return rows.filter(own, node_id__isnull=False, node_id__in=[*ids, MANY_NODES])
