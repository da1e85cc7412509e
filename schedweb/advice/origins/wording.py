"""An origin as a sentence, in parts that a page can make into links."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from schedweb.advice.origins.values import Link, NodeName, Origin
from schedweb.domain.job import JobKey
from schedweb.explain.words import count, job_name, listing, moment

MOST_NAMES = 3
UNDATED_SECONDS = 18 * 3600  # an earlier time is given with its date


class Time(NamedTuple):
    text: str
    seen_at: float  # the moment to open


Part = str | Time | JobKey | NodeName

_OF_NODES = {
    "node-down": "went down",
    "node-silent": "lost contact",
    "node-removed": "left the cluster",
    "node-drained": "began to drain",
    "node-ineligible": "became ineligible",
    "node-changed": "changed",
    "node-joined": "became ready",
}
_OF_VERSIONS = {"submitted": "was submitted", "scaled": "was scaled up", "updated": "was updated"}


def origin_text(origin: Origin) -> str:
    return "".join(map(_plain, origin_parts(origin)))


def origin_parts(origin: Origin) -> Iterator[Part]:
    def time(at: float, seen_at: float) -> Time:
        is_recent = origin.traced_at - at < UNDATED_SECONDS
        text = f"{datetime.fromtimestamp(at, UTC):%H:%M} UTC" if is_recent else moment(at)
        return Time(text, seen_at)

    later = list(origin.changes)
    if origin.basis == "before-history":
        yield from ("Short since before the history begins, at ", time(origin.since, origin.since))
    elif origin.basis == "unknown":
        yield from ("Short since ", time(origin.since, origin.since), " or earlier")
        yield ", and no change was found that made it so"
    else:
        first = [link for link in later if link.seen_at == later[0].seen_at]
        later = later[len(first) :]
        yield from ("Short since ", time(origin.since, first[0].seen_at), ", when ")
        for at, link in enumerate(first):
            yield from (" and " if at else "", *_change(link))
        if origin.had_room:
            yield ", though there was room then"
    for link in later:
        yield from ("; then, at ", time(link.at, link.seen_at), ", ", *_change(link))
    for link in origin.obstacles:
        yield from ("; ", *_obstacle(link, origin.missing, time(link.at, link.seen_at)))
    yield "."
    if origin.basis == "several":
        yield " No single change is the cause."


def _change(link: Link) -> Iterator[Part]:
    number, allocations = f"{link.count:,}", count(link.count, "allocation")
    if link.kind in _OF_VERSIONS:
        how = f" by {number}" if link.kind == "scaled" else ""
        yield f"it {_OF_VERSIONS[link.kind]}{how} (v{link.version}{_by(link, ', ')})"
    elif link.kind == "evicted":
        yield from (*_job(link), f" evicted {number}")
    elif link.kind == "node-drained":
        yield from ("the drain of ", *_nodes(link), f"{_aside(link)} stopped {number}")
    elif link.kind == "node-joined":
        yield from (*_nodes(link), " became ready with no room for it")
    elif link.kind in _OF_NODES:
        cost = "and it lost" if link.kind != "node-changed" else "and left it without"
        yield from (*_nodes(link), f" {_happened(link)}{_aside(link)} {cost} {allocations}")
    elif link.kind == "stopped":
        yield f"{allocations} {'was' if link.count == 1 else 'were'} stopped{_aside(link)}"
    else:
        yield from (f"{allocations} {link.kind} on ", *_nodes(link))


def _obstacle(link: Link, missing: int, time: Time) -> Iterator[Part]:
    them = "it" if missing == 1 else "them" if link.count >= missing else f"{link.count:,} of them"
    if link.kind in _OF_NODES:
        yield f"{count(len(link.nodes), 'node')} that could take {them} {_happened(link)} at "
        yield from (time, " (", *_nodes(link), f"{_by(link, ', ')})")
        return
    if link.job or link.kind == "reserved":
        # The trial shows who has the room now. They may have got it long after they asked.
        yield from (*_asked(link), " at ", time, _aside(link))
        yield ", holds room " + ("that it needs" if link.count >= missing else f"for {them}")
        return
    if link.kind == "quota":
        yield f"a change to its namespace's quota shut {them} out at "
    else:
        what = "volume" if link.kind == "volume" else "the setting"
        yield f"a change to {what} {listing(link.names)} shut {them} out at "
    yield from (time, _aside(link))


def _asked(link: Link) -> Iterator[Part]:
    if link.job:
        yield from (*_job(link), f", {link.kind}")
    else:
        key = JobKey.of_reservation(link.names[0])
        yield from ("" if key.is_anonymous else "reservation ", key, ", made")


def _happened(link: Link) -> str:
    fields = listing(link.names, limit=MOST_NAMES)
    return f"{_OF_NODES[link.kind]} {fields}" if fields else _OF_NODES[link.kind]


def _job(link: Link) -> Iterator[Part]:
    if link.job is None:
        yield "work of higher priority"
    elif link.job.is_anonymous:
        yield f"{job_name(link.job)} (priority {link.priority})"
    else:
        yield from (link.job, f" v{link.version} (priority {link.priority})")


def _nodes(link: Link) -> Iterator[Part]:
    shown: list[Part] = list(link.nodes)
    if len(shown) > MOST_NAMES + 1:
        shown[MOST_NAMES:] = [f"{len(shown) - MOST_NAMES:,} more"]
    for at, node in enumerate(shown):
        yield from ("" if not at else " and " if at == len(shown) - 1 else ", ", node)


def _by(link: Link, joint: str = "") -> str:
    return f"{joint}by {link.user}" if link.user else ""


def _aside(link: Link) -> str:
    return f" ({_by(link)})" if link.user else ""


def _plain(part: Part) -> str:
    if isinstance(part, JobKey):
        return job_name(part)
    if isinstance(part, NodeName):
        return part.name
    return part if isinstance(part, str) else part.text
