"""A picture of every node, coloured by how full it is or by its verdict for one job."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import NamedTuple
from urllib.parse import quote

from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.selectors.engine_types import Snapshot
from schedweb.control.selectors.node_checks import first_failures
from schedweb.control.selectors.usage import (
    GROUPINGS,
    RESOURCES,
    ClusterUsage,
    NodeGroup,
    encoded_ids,
    meta_keys,
)
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import Job
from schedweb.explain.words import group_name
from schedweb.web.converters import NameConverter
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Filter
from schedweb.web.templating.filters import figure

MOST_PARTS = 500
MOST_GROUPS = 500  # in the drop-down, those that wait first
NAMED_UP_TO = 150  # nodes
DENSE_FROM = 1000
VERDICTS = {
    "has": "running it",
    "fits": "with room for it",
    "full": "short of room",
    "unsuited": "unsuitable",
    "outside": "out of scope",
}
# Where cells are too small to name, they are sorted by colour.
_ORDER = (*(f"f{tenths}" for tenths in range(10, -1, -1)), *VERDICTS, "away")
_VERDICT_OF_STAGE = {
    "scope": "outside",
    "filter": "unsuited",
    "shortage": "full",
    "running": "has",
    "": "fits",
}


@dataclass(frozen=True, slots=True)
class NodeColours:
    """A class and a note for each node. Its link is its id between `before` and `after`."""

    styles: list[str]
    notes: list[str]
    before: str
    after: str = ""


class JobGroup(NamedTuple):
    job: Job
    group: str


@cluster_page(past=True)
def capacity_map(request: Request, cluster: Cluster) -> HttpResponseBase:
    snapshot = snapshot_of(cluster)
    capacity, subjects = ClusterUsage(snapshot), _subjects(snapshot, request.GET.get("colour", ""))
    keys = {"": "By datacenter"} | {
        key: f"By {key}" for key in (*GROUPINGS[1:], *meta_keys(snapshot.nodes))
    }
    colours = {"": "Memory in use", "cpu": "CPU in use", "disk": "Disk in use"}
    colours |= {"devices": "Devices in use"} if capacity.resources()["devices"].total else {}
    colours |= {f"job:{name}": f"Verdict for {name}" for name in subjects}
    by, colour = (
        Filter.of(request, "by", "Group", keys),
        Filter.of(request, "colour", "Colour", colours),
    )
    resource = colour.value if colour.value in RESOURCES else "memory"
    if subject := subjects.get(colour.value.removeprefix("job:")) if ":" in colour.value else None:
        coloured = _by_verdict(request.user, cluster, snapshot, subject)
    else:
        coloured = _by_fullness(cluster, capacity, resource)
    parts, tally = capacity.parts(by.value or "datacenter", MOST_PARTS), Counter(coloured.styles)
    draw = _renderer(snapshot, coloured)
    context = {
        "filters": [by, colour],
        "by": by.value or "datacenter",
        "resource": resource,
        "subject": subject,
        "verdicts": [(style, words, tally[style]) for style, words in VERDICTS.items()],
        "parts": [(part, part.resources[resource], draw(part)) for part in parts],
        "left_out": len(snapshot.nodes) - sum(len(part.rows) for part in parts),
        "named": len(snapshot.nodes) <= NAMED_UP_TO,
        "dense": len(snapshot.nodes) >= DENSE_FROM,
        "most_free": capacity.most_free(resource, 8),
    }
    return show(request, "nodes/map.html", context)


def _subjects(snapshot: Snapshot, chosen: str) -> dict[str, JobGroup]:
    jobs = sorted(
        snapshot.jobs.values(), key=lambda job: (job.key not in snapshot.waiting, job.key)
    )
    named = (
        (group_name(job.key, group.name), JobGroup(job, group.name))
        for job in jobs
        for group in job.groups
    )
    return {
        name: subject
        for at, (name, subject) in enumerate(named)
        if at < MOST_GROUPS or f"job:{name}" == chosen
    }


def _by_fullness(cluster: Cluster, capacity: ClusterUsage, resource: str) -> NodeColours:
    in_words, styles, notes = cache(figure), [], []
    for share, free, total, state in capacity.of_each_node(resource):
        if state or not total:
            styles.append("away" if state else "outside")
            notes.append(state or f"no {resource}")
        else:
            tenths = min(max(round(share * 10), int(share > 0)), 10)  # 0 only for an empty node
            styles.append(f"f{tenths}")
            notes.append(f"{share:.0%} · {in_words(free, resource)} free")
    return NodeColours(styles, notes, reverse("nodes", args=[cluster.name]), "/")


def _by_verdict(
    user: Actor, cluster: Cluster, snapshot: Snapshot, subject: JobGroup
) -> NodeColours:
    found = first_failures(cluster=cluster, user=user, job=subject.job, group_name=subject.group)
    failures = [found.get(node.id, ("", "")) for node in snapshot.nodes]
    styles = [_VERDICT_OF_STAGE[stage] for stage, _ in failures]
    notes = [note or VERDICTS[_VERDICT_OF_STAGE[stage]] for stage, note in failures]
    page = reverse("job-why-not", args=[cluster.name, subject.job.key])
    return NodeColours(styles, notes, f"{page}?group={quote(subject.group, safe='')}&node=")


def _renderer(snapshot: Snapshot, coloured: NodeColours) -> Callable[[NodeGroup], SafeString]:
    """Builds the HTML itself, since a template takes a second for 10,000 cells."""
    nodes, before = snapshot.nodes, escape(coloured.before)
    in_url = NameConverter().to_url if coloured.after else lambda id: quote(id, safe="")
    ids = encoded_ids(nodes, "in a path" if coloured.after else "in a query", in_url)

    def cell(row: int) -> str:
        title = escape(f"{nodes.title(nodes[row])}: {coloured.notes[row]}")
        link = f"{before}{ids[row]}{coloured.after}"
        return f'<a class="{coloured.styles[row]}" href="{link}" title="{title}" tabindex="-1"></a>'

    def tile(row: int) -> str:
        name, note = escape(nodes.title(nodes[row])), escape(coloured.notes[row])
        return (
            f'<a href="{before}{ids[row]}{coloured.after}" title="{name}: {note}">'
            f'<span class="cells"><i class="{coloured.styles[row]}"></i></span>'
            f"<b>{name}</b><small>{note}</small></a>"
        )

    def draw(part: NodeGroup) -> SafeString:
        rows = part.rows.tolist()
        if len(nodes) <= NAMED_UP_TO:
            return mark_safe("".join(map(tile, rows)))
        rows.sort(key=lambda row: places[coloured.styles[row]])
        return mark_safe("".join(map(cell, rows)))

    places = {style: at for at, style in enumerate(_ORDER)}
    return draw
