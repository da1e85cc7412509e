"""The entries of a cluster's sidebar."""

from typing import NamedTuple

from django.urls import reverse

from schedweb.control.models import Cluster


class Entry(NamedTuple):
    label: str
    route: str
    icon: str
    key: str  # pressed after "g"


class Link(NamedTuple):
    entry: Entry
    url: str
    is_current: bool


ENTRIES = (
    Entry("Overview", "overview", "overview", "o"),
    Entry("Jobs", "jobs", "job", "j"),
    Entry("New job", "job-new", "plus", "c"),
    Entry("Queue", "queue", "wait", "q"),
    Entry("Evaluations", "evaluations", "funnel", "v"),
    Entry("Allocations", "allocations", "allocation", "a"),
    Entry("Nodes", "nodes", "node", "n"),
    Entry("Capacity map", "map", "map", "m"),
    Entry("Reservations", "reservations", "reservation", "r"),
    Entry("What if", "what-if", "advice", "w"),
    Entry("Resilience", "sweeps", "shield", "l"),
    Entry("Capacity", "capacity", "gauge", "p"),
    Entry("Make room", "moves", "move", "k"),
    Entry("Events", "events", "event", "e"),
    Entry("Settings", "settings", "settings", "s"),
)
MIRROR = Entry("Mirror", "mirror", "arrow", "i")


def cluster_links(cluster: Cluster, path: str) -> list[Link]:
    """The current entry is the one whose URL is the longest start of `path`."""
    entries = (*ENTRIES, MIRROR) if cluster.is_mirror else ENTRIES
    urls = [reverse(entry.route, args=[cluster.name]) for entry in entries]
    current = max((url for url in urls if path.startswith(url)), key=len, default="")
    return [Link(entry, url, url == current) for entry, url in zip(entries, urls, strict=True)]
