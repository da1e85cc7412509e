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
    section: str
    entry: Entry
    url: str
    is_current: bool


SECTIONS = {
    "": (
        Entry("Overview", "overview", "overview", "o"),
        Entry("Jobs", "jobs", "job", "j"),
        Entry("New job", "job-new", "plus", "c"),
        Entry("Queue", "queue", "wait", "q"),
        Entry("Evaluations", "evaluations", "funnel", "v"),
        Entry("Allocations", "allocations", "allocation", "a"),
        Entry("Reservations", "reservations", "reservation", "r"),
    ),
    "Cluster": (
        Entry("Nodes", "nodes", "node", "n"),
        Entry("Capacity map", "map", "map", "m"),
        Entry("Events", "events", "event", "e"),
        Entry("Mirror", "mirror", "arrow", "i"),
        Entry("Settings", "settings", "settings", "s"),
    ),
    "Advice": (
        Entry("What if", "what-if", "advice", "w"),
        Entry("Resilience", "sweeps", "shield", "l"),
        Entry("Capacity", "capacity", "gauge", "p"),
        Entry("Make room", "moves", "move", "k"),
    ),
}


def cluster_links(cluster: Cluster, path: str) -> list[Link]:
    """The current entry is the one whose URL is the longest start of `path`."""
    entries = [
        (section, entry, reverse(entry.route, args=[cluster.name]))
        for section, own in SECTIONS.items()
        for entry in own
        if cluster.is_mirror or entry.route != "mirror"
    ]
    current = max((url for *_, url in entries if path.startswith(url)), key=len, default="")
    return [Link(section, entry, url, url == current) for section, entry, url in entries]
