"""What happened in a cluster, and who asked for what."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from django.db.models import QuerySet
from django.http.response import HttpResponseBase

from schedweb.control.access import Ability
from schedweb.control.models import AuditEntry, Cluster, TimelineEntry
from schedweb.control.models.scoping import same_reader
from schedweb.control.selectors.lazy_list import LazyList
from schedweb.control.selectors.rows import rows_at
from schedweb.control.selectors.timeline import (
    MOST_FOLDED,
    Item,
    Selection,
    folded,
    timeline,
    timeline_of,
    with_differences,
)
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey
from schedweb.formats.moments import read_moment
from schedweb.web.export import iso_time
from schedweb.web.pages import Request, cluster_page, show, site_page
from schedweb.web.tables import Column, Filter, Table, search_text

TIMELINE = Table[Item](
    "events",
    "events/row.html",
    [Column("When (UTC)"), Column("What"), Column("About"), Column("Change"), Column("By")],
    csv={
        "last": lambda item: iso_time(item.last_at),
        "first": lambda item: iso_time(item.entry.at),
        "type": lambda item: item.entry.type,
        "reason": lambda item: item.entry.kind,
        "object": lambda item: item.entry.object,
        "message": lambda item: item.entry.summary,
        "count": lambda item: item.count,
        "by": lambda item: item.entry.username,
    },
)
_AUDITED = ("username", "cluster_name", "action", "target", "detail")
AUDIT = Table[AuditEntry](
    "entries",
    "events/audit_row.html",
    [
        Column("When", "at"),
        Column("Who", "username"),
        Column("Cluster", "cluster_name"),
        Column("Action", "action"),
        Column("Target", "target"),
        Column("Detail"),
    ],
    csv={"at": lambda entry: iso_time(entry.at), **{name: attrgetter(name) for name in _AUDITED}},
    sort="-at",
)


@cluster_page(past=True)
def events(request: Request, cluster: Cluster) -> HttpResponseBase:
    return show(request, "events/list.html", timeline_context(request, cluster))


@site_page(Ability.ADMINISTER)
def audit_trail(request: Request) -> HttpResponseBase:
    listing = AUDIT.of_query(request, AuditEntry.objects.all(), _AUDITED)
    return show(request, "events/audit.html", {"entries": listing})


def timeline_context(
    request: Request, cluster: Cluster, key: JobKey | None = None
) -> dict[str, object]:
    """For "events/table.html": the cluster's timeline, or one job's."""
    filters = [Filter.of(request, "type", "Type", ("Warning", "Normal"))]
    if key is None:
        namespaces = snapshot_of(cluster).all_namespaces
        filters.append(
            Filter.of(request, "namespace", "Namespace", list(filter(cluster.shows, namespaces)))
        )
        filters.append(Filter.typed(request, "job", "Job"))
    filters.append(Filter.typed(request, "node", "Node"))
    times = {name: _time(request, name) for name in ("since", "until")}
    words = {each.name: each.value for each in filters}
    selection = Selection(**times, **words, search=search_text(request, "q"))  # type: ignore[arg-type]
    for name, at in times.items():
        shown = "" if at is None else iso_time(at).removesuffix("Z")
        filters.append(Filter(name, f"{name.capitalize()} (UTC)", [], shown, "datetime-local"))

    rows = timeline_of(cluster, key, selection) if key else timeline(cluster, selection)
    if request.GET.get("export") == TIMELINE.name:  # a file has every entry, unfolded
        every = LazyList(list(rows.values_list("pk", flat=True)), partial(_unfolded, rows))
        return {"listing": TIMELINE.of(request, lambda *_: every, filters)}
    entries = list(rows[: MOST_FOLDED + 1])
    items = folded(cluster, entries[:MOST_FOLDED])
    listing = TIMELINE.of(request, lambda *_: items, filters)
    with_differences(cluster, request.user, list(listing.page), selection.node)
    return {"listing": listing, "earlier": entries[-1].at if entries[MOST_FOLDED:] else None}


def _unfolded(rows: QuerySet[TimelineEntry], keys: Sequence[int]) -> list[Item]:
    return list(map(Item, rows_at(same_reader(rows).defer("node_ids"), list(keys))))


def _time(request: Request, name: str) -> float | None:
    text = request.GET.get(name, "")
    return read_moment(text) if text else None
