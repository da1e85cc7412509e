"""What waits, since when, why, and what would wake it."""

from django.http.response import HttpResponseBase

from schedweb.control.models import Cluster
from schedweb.control.selectors.queue import STATES, QueueEntry, queue_entries
from schedweb.control.selectors.shortfalls import shortfalls
from schedweb.explain.words import job_name
from schedweb.web.export import iso_time
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Column, Filter, Table

QUEUE = Table[QueueEntry](
    "entries",
    "queue/row.html",
    [
        Column("Waiting", "key.id"),
        Column("State", "state"),
        Column("Priority", "priority", "num wide-only"),
        Column("For", "since", "num"),
        Column("Attempts", "attempts", "num wide-only"),
        Column("Why, and what would wake it"),
    ],
    csv={
        "name": lambda entry: job_name(entry.key),
        "kind": lambda entry: entry.kind,
        "state": lambda entry: entry.state,
        "priority": lambda entry: entry.priority,
        "since": lambda entry: iso_time(entry.since),
        "attempts": lambda entry: entry.attempts,
        "why": lambda entry: entry.why,
        "wakes when": lambda entry: entry.wakes_on,
        "why as of": lambda entry: iso_time(entry.as_of),
        "standing": lambda entry: entry.standing,
    },
    size=25,
)


@cluster_page()
def queue(request: Request, cluster: Cluster) -> HttpResponseBase:
    state = Filter.of(request, "state", "State", STATES)
    kind = Filter.of(request, "kind", "Kind", ("job", "gang", "reservation"))
    every = queue_entries(cluster)
    names = sorted({entry.key.namespace for entry in every if not entry.key.is_reservation})
    namespace = Filter.of(request, "namespace", "Namespace", names)
    filters = [state, kind, namespace] if names[1:] or namespace.value else [state, kind]
    entries = (
        entry
        for entry in every
        if namespace.value in ("", entry.key.namespace)
        if state.value in ("", entry.state) and kind.value in ("", entry.kind)
    )
    listing = QUEUE.of_list(request, entries, lambda e: f"{job_name(e.key)} {e.why}", filters)
    waits = shortfalls(cluster, [entry.key for entry in listing.page if entry.waiting])
    return show(request, "queue/queue.html", {"entries": listing, "waits": waits})
