"""What happened in a cluster, and who asked for what."""

from operator import attrgetter

from django.db.models import QuerySet
from django.http.response import HttpResponseBase

from schedweb.control.access import Ability
from schedweb.control.models import AuditEntry, Cluster, Event
from schedweb.control.selectors.events import events_of
from schedweb.web.export import iso_time
from schedweb.web.pages import Request, cluster_page, show, site_page
from schedweb.web.tables import Column, Filter, Table, TablePage

EVENTS = Table[Event](
    "events",
    "events/row.html",
    [
        Column("When", "last_at"),
        Column("Event", "reason"),
        Column("About", "object"),
        Column("Message"),
        Column("Times", "count", "num"),
    ],
    csv={
        "last": lambda event: iso_time(event.last_at),
        "first": lambda event: iso_time(event.first_at),
        "type": lambda event: event.type,
        "reason": lambda event: event.reason,
        "object": lambda event: event.object,
        "message": lambda event: event.message,
        "count": lambda event: event.count,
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


@cluster_page()
def events(request: Request, cluster: Cluster) -> HttpResponseBase:
    return show(request, "events/list.html", {"events": event_table(request, events_of(cluster))})


@site_page(Ability.ADMINISTER)
def audit_trail(request: Request) -> HttpResponseBase:
    listing = AUDIT.of_query(request, AuditEntry.objects.all(), _AUDITED)
    return show(request, "events/audit.html", {"entries": listing})


def event_table(request: Request, rows: QuerySet[Event]) -> TablePage[Event]:
    kind = Filter.of(request, "type", "Type", ("Warning", "Normal"))
    rows = rows.filter(type=kind.value) if kind.value else rows
    return EVENTS.of_query(request, rows, ["reason", "object", "message"], [kind])
