"""The entries of a cluster's sidebar."""

from typing import NamedTuple

from django.urls import reverse

from schedweb.control.models import Cluster, Volume
from schedweb.web.by_namespace import BY_NAMESPACE
from schedweb.web.moments import shows_past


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
        Entry("Volumes", "volumes", "volume", "u"),
        Entry("Capacity map", "map", "map", "m"),
        Entry("Timeline", "events", "event", "e"),
        Entry("Alerts", "alerts", "bell", "b"),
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
    entries = [
        (section, _as_in(cluster, entry), reverse(entry.route, args=[cluster.name]))
        for section, own in SECTIONS.items()
        for entry in own
        if _is_shown(cluster, entry, path)
    ]
    return [
        Link(section, entry, url, _leads_to(entry, url, path)) for section, entry, url in entries
    ]


def _is_shown(cluster: Cluster, entry: Entry, path: str) -> bool:
    if cluster.scope and entry.route not in BY_NAMESPACE:
        return False
    if cluster.past and not shows_past(reverse(entry.route, args=[cluster.name])):
        return False
    if entry.route == "volumes":
        is_open = path.startswith(reverse("volumes", args=[cluster.name]))
        return is_open or Volume.objects.filter(cluster=cluster).exists()
    return cluster.is_mirror or entry.route != "mirror"


def _as_in(cluster: Cluster, entry: Entry) -> Entry:
    only_plans = (cluster.is_mirror or cluster.past) and entry.route == "job-new"
    return entry._replace(label="Plan a job") if only_plans else entry


def _leads_to(entry: Entry, url: str, path: str) -> bool:
    """Every path of a cluster starts with its overview's."""
    return path == url if entry.route == "overview" else path.startswith(url)
