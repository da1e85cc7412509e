"""A picture of every node, coloured by how full it is or by what one job makes of it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.selectors.node_checks import job_node_checks
from schedweb.control.selectors.room import GROUPINGS, RESOURCES, Capacity, Part, meta_keys
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import Job
from schedweb.engine.placement.rules import rule_of
from schedweb.engine.state.snapshot import Snapshot
from schedweb.explain.reading import telling_checks
from schedweb.explain.report import find_group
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
# Where cells are too small to name, like is put with like, so that a picture forms.
_ORDER = (*(f"f{tenths}" for tenths in range(10, -1, -1)), *VERDICTS, "away")
_VERDICT_OF_STAGE = {"scope": "outside", "filter": "unsuited", "shortage": "full"}


@dataclass(frozen=True, slots=True)
class Painting:
    """A class and a note for each node. Its link is its id between `before` and `after`."""

    styles: list[str]
    notes: list[str]
    before: str
    after: str = ""


class Subject(NamedTuple):
    job: Job
    group: str


@cluster_page()
def capacity_map(request: Request, cluster: Cluster) -> HttpResponseBase:
    snapshot = snapshot_of(cluster)
    capacity, subjects = Capacity(snapshot), _subjects(snapshot, request.GET.get("colour", ""))
    keys = {"": "By datacenter"} | {
        key: f"By {key}" for key in (*GROUPINGS[1:], *meta_keys(snapshot.nodes))
    }
    colours = {"": "Memory in use", "cpu": "CPU in use", "disk": "Disk in use"}
    colours |= {"devices": "Devices in use"} if capacity.rooms()["devices"].total else {}
    colours |= {f"job:{name}": f"Verdict for {name}" for name in subjects}
    by, colour = (
        Filter.of(request, "by", "Group", keys),
        Filter.of(request, "colour", "Colour", colours),
    )
    resource = colour.value if colour.value in RESOURCES else "memory"
    if subject := subjects.get(colour.value.removeprefix("job:")) if ":" in colour.value else None:
        painting = _by_verdict(request.user, cluster, snapshot, subject)
    else:
        painting = _by_fullness(cluster, capacity, resource)
    parts, tally = capacity.parts(by.value or "datacenter", MOST_PARTS), Counter(painting.styles)
    draw = _drawing(snapshot, painting)
    context = {
        "filters": [by, colour],
        "by": by.value or "datacenter",
        "resource": resource,
        "subject": subject,
        "verdicts": [(style, words, tally[style]) for style, words in VERDICTS.items()],
        "parts": [(part, part.rooms[resource], draw(part)) for part in parts],
        "left_out": len(snapshot.nodes) - sum(len(part.rows) for part in parts),
        "named": len(snapshot.nodes) <= NAMED_UP_TO,
        "dense": len(snapshot.nodes) >= DENSE_FROM,
        "holes": capacity.largest_holes(resource, 8),
    }
    return show(request, "nodes/map.html", context)


def _subjects(snapshot: Snapshot, chosen: str) -> dict[str, Subject]:
    jobs = sorted(
        snapshot.jobs.values(), key=lambda job: (job.key not in snapshot.waiting, job.key)
    )
    named = (
        (group_name(job.key, group.name), Subject(job, group.name))
        for job in jobs
        for group in job.groups
    )
    return {
        name: subject
        for at, (name, subject) in enumerate(named)
        if at < MOST_GROUPS or f"job:{name}" == chosen
    }


def _by_fullness(cluster: Cluster, capacity: Capacity, resource: str) -> Painting:
    fullness, nodes = capacity.fullness(resource), capacity.nodes
    tenths = np.clip(np.rint(fullness * 10), fullness > 0, 10)  # only an empty node looks empty
    styles = [f"f{each}" for each in tenths.astype(int).tolist()]
    free = capacity.free[RESOURCES.index(resource)].tolist()
    spare = {amount: figure(amount, resource) for amount in set(free)}
    notes = [
        f"{share:.0%} · {spare[left]} free"
        for share, left in zip(fullness.tolist(), free, strict=True)
    ]
    for row in np.flatnonzero(capacity.total[RESOURCES.index(resource)] == 0).tolist():
        styles[row], notes[row] = "outside", f"no {resource}"
    for row in np.flatnonzero(~nodes.ready).tolist():
        styles[row], notes[row] = "away", nodes[row].state
    return Painting(styles, notes, reverse("nodes", args=[cluster.name]), "/")


def _by_verdict(user: Actor, cluster: Cluster, snapshot: Snapshot, subject: Subject) -> Painting:
    job, size = subject.job, len(snapshot.nodes)
    group = find_group(job_node_checks(user, snapshot, job), subject.group)
    styles, notes = np.full(size, "fits", object), np.full(size, VERDICTS["fits"], object)
    for check in reversed(telling_checks(group)):  # so that a node's first failure is what stays
        rule = rule_of(check)
        styles[check.failed], notes[check.failed] = (
            _VERDICT_OF_STAGE[rule.stage],
            rule.failing(check).replace("fail ", "fails ", 1),
        )
    own = (
        a.node_id
        for a in snapshot.allocations_of(job.key).values()
        if a.live and a.group == group.name
    )
    rows = [snapshot.nodes.row[id] for id in own if id in snapshot.nodes.row]
    styles[rows], notes[rows] = "has", VERDICTS["has"]
    page = reverse("job-why-not", args=[cluster.name, job.key])
    return Painting(
        styles.tolist(), notes.tolist(), f"{page}?group={quote(group.name, safe='')}&node="
    )


def _drawing(snapshot: Snapshot, painting: Painting) -> Callable[[Part], SafeString]:
    """Written out here, since a template takes a second over 10,000 cells."""
    nodes, before = snapshot.nodes, escape(painting.before)
    in_url = NameConverter().to_url if painting.after else lambda id: quote(id, safe="")
    ids = nodes.remember(("in URLs", painting.after), lambda: [in_url(node.id) for node in nodes])

    def cell(row: int) -> str:
        title = escape(f"{nodes.title(nodes[row])}: {painting.notes[row]}")
        link = f"{before}{ids[row]}{painting.after}"
        return f'<a class="{painting.styles[row]}" href="{link}" title="{title}" tabindex="-1"></a>'

    def tile(row: int) -> str:
        name, note = escape(nodes.title(nodes[row])), escape(painting.notes[row])
        return (
            f'<a href="{before}{ids[row]}{painting.after}" title="{name}: {note}">'
            f'<span class="cells"><i class="{painting.styles[row]}"></i></span>'
            f"<b>{name}</b><small>{note}</small></a>"
        )

    def draw(part: Part) -> SafeString:
        rows = part.rows.tolist()
        if len(nodes) <= NAMED_UP_TO:
            return mark_safe("".join(map(tile, rows)))
        rows.sort(key=lambda row: places[painting.styles[row]])
        return mark_safe("".join(map(cell, rows)))

    places = {style: at for at, style in enumerate(_ORDER)}
    return draw
