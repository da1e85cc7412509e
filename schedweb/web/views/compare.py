"""Two moments of a cluster, side by side."""

from django.http.response import HttpResponseBase

from schedweb.control import limits
from schedweb.control.models import Cluster
from schedweb.control.refusals import status_of
from schedweb.control.selectors.comparison import Changed, State, comparison, field_changes
from schedweb.control.selectors.journal import cluster_as_of, cluster_at, history_start
from schedweb.domain.errors import Refused
from schedweb.formats.moments import read_moment
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Column, Filter, Table, TablePage

USUAL_SPAN = 3600


def _words(state: State | None) -> str:
    return "absent" if state is None else ", ".join(filter(None, state)) or "present"


CHANGES = Table[Changed](
    "changes",
    "moments/changed_row.html",
    [Column("What", "name"), Column("Before"), Column("After"), Column("Difference")],
    csv={
        "kind": lambda row: row.kind,
        "name": lambda row: row.name,
        "before": lambda row: _words(row.before),
        "after": lambda row: _words(row.after),
        "allocations": lambda row: row.note,
    },
    size=25,
)


@cluster_page()
def compare(request: Request, cluster: Cluster) -> HttpResponseBase:
    """Without `since` it is an hour back, and without `until` now."""
    began = history_start(cluster)
    context: dict[str, object] = {"began": began, "since": began}
    try:
        since, until = (_moment(request, name) for name in ("since", "until"))
        if since is None:
            since = max((until or cluster.now) - USUAL_SPAN, began)
        if until is not None and until < since:
            since, until = until, since
        before, after = cluster_at(cluster, since), cluster_as_of(cluster, until)
    except Refused as refusal:
        context["problem"] = str(refusal)
        return show(request, "moments/compare.html", context, status_of(refusal))
    found = comparison(before, after)
    kind = Filter.of(request, "kind", "Kind", sorted({each.kind for each in found.changed}))
    rows = (each for each in found.changed if kind.value in ("", each.kind))
    table = CHANGES.of_list(request, rows, lambda each: each.name, [kind])
    context |= {"since": since, "until": until, "found": found, "changes": table}
    context |= {"fields": _fields(request, cluster, table)}
    return show(request, "moments/compare.html", context)


def _moment(request: Request, name: str) -> float | None:
    return read_moment(text) if (text := request.GET.get(name)) else None


def _fields(
    request: Request, cluster: Cluster, table: TablePage[Changed]
) -> dict[int, object] | None:
    """By place on the page. None if the user has no time left, since the page must still open."""
    pairs = {place: row.values for place, row in enumerate(table.page) if row.values}
    if not pairs:
        return {}
    try:
        found = field_changes(cluster=cluster, user=request.user, pairs=list(pairs.values()))
    except (limits.TooMany, limits.TooCostly):
        return None
    return dict(zip(pairs, found, strict=True))
