"""What one step did to a job's allocations: who evicted them, or with which node they went."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from schedweb.advice.origins.ledger import Ledger, NodeChange
from schedweb.advice.origins.values import Link, LinkKind, NodeName, Step
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Job
from schedweb.engine import Snapshot

# A system job wants no allocation on a node that has gone.
_DEPARTURES = ("node-down", "node-removed", "node-drained")


def setbacks(step: Step, before: Snapshot, after: Snapshot, job: Job, ledger: Ledger) -> list[Link]:
    """One link for each way in which allocations ended, unless all of those were replaced."""
    alike: dict[object, list[tuple[Allocation, Link]]] = defaultdict(list)
    for each in _ended(step, before, job):
        link = _link(step, before, after, each, ledger)
        if link and not (job.is_system and link.kind in _DEPARTURES):
            alike[link.kind, link.job].append((each, link))
    return [
        merged([link for _, link in found])
        for found in alike.values()
        if any(not each.next_id for each, _ in found)
    ]


def merged(links: list[Link]) -> Link:
    """Links of one kind as one."""
    return replace(
        links[0],
        at=min(link.at for link in links),
        seen_at=max(link.seen_at for link in links),
        user=links[0].user if len({link.user for link in links}) == 1 else "",
        count=sum(link.count for link in links),
        nodes=tuple(dict.fromkeys(node for link in links for node in link.nodes)),
    )


def _ended(step: Step, before: Snapshot, job: Job) -> Iterator[Allocation]:
    """A mirror may first see an allocation when it has already ended."""
    earlier = before.allocations_of(job.key)
    for each in step.change.allocations.values():
        if each.job != job.key or each.is_serving:
            continue
        old = earlier.get(each.id)
        if old.is_serving if old else not each.is_history:
            yield each


def _link(
    step: Step, before: Snapshot, after: Snapshot, ended: Allocation, ledger: Ledger
) -> Link | None:
    """None for an allocation that finished its work, or made way for its job's own change."""
    old_node, node = before.nodes.get(ended.node_id), after.nodes.get(ended.node_id)
    known = node or old_node
    names = (NodeName(ended.node_id, known.name if known else ended.node_id[:8]),)

    def link(kind: LinkKind, at: float | None = None, user: str = step.user) -> Link:
        return Link(kind, min(at or step.at, step.at), step.at, user, count=1, nodes=names)

    if ended.desired == "evict":
        return _eviction(step, after, ended, link("evicted", ended.evicted_at))
    if ended.status == "unknown":
        return link("node-silent", ended.unknown_since)
    if ended.status == "lost":
        return link("node-down" if node else "node-removed", ended.ended_at)
    if ended.desired == "run":
        if ended.status == "failed":
            return link("failed", ended.ended_at, user="")
        return link("exited", ended.ended_at, user="") if ended.has_exited else None
    if ended.migrate and node and node.state != "ready":
        drain = ledger.departures.get(ended.node_id)
        return link("node-drained", user=drain.user if drain else "")
    if node and old_node and not old_node.is_same_machine(node):
        edit = NodeChange("node-changed", step.at, step.user, node, old_node)
        return replace(link("node-changed"), names=edit.fields)
    job = after.job(ended.job)
    return link("stopped") if ended.version == job.version and not ended.retired else None


def _eviction(step: Step, after: Snapshot, victim: Allocation, link: Link) -> Link:
    beside = (a for a in after.occupancy(victim.node_id).allocations if a.id == victim.evicted_by)
    evictor = step.change.allocations.get(victim.evicted_by) or next(beside, None)
    if evictor is None:
        return link
    # A victim's own time moves on when its node stops it.
    at = min(evictor.created_at or link.at, step.at)
    return replace(link, at=at, job=evictor.job, version=evictor.version, priority=evictor.priority)
