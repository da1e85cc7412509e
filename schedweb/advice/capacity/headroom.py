"""How many more allocations of a group fit."""

from schedweb.advice.fork import Fork
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import Group, Job
from schedweb.engine import admit, caveats, queries
from schedweb.explain.caveats import clauses, not_known
from schedweb.explain.funnel import Reason, reasons
from schedweb.explain.words import OutputValue, count, group_name, listing, sentences

LISTED_NODES = 50


class NodeShare(OutputValue, frozen=True):
    node: str
    node_id: str
    more: int


class Headroom(OutputValue, frozen=True):
    job: str
    namespace: str
    group: str
    summary: str
    running: int
    more: int  # with nobody evicted
    more_by_evicting: int  # besides those
    capped: bool  # counting stopped at the most that a job may have
    demand: dict[str, int]  # one allocation's
    node_count: int
    nodes: list[NodeShare]  # those that take the most
    limits: list[Reason]  # why each node would turn the next one down
    not_known: list[str] = []  # why fewer might fit


def headroom(baseline: Fork, job: Job, group_named: str = "") -> Headroom:
    """The job need not be submitted. The group may be left out if it has only one."""
    if job != baseline.snapshot.jobs.get(job.key):
        job = admit(baseline.snapshot, job)
    group = _group(job, group_named)
    extra = queries.extra_allocations(
        baseline.snapshot, job, group, baseline.now, baseline.deadline
    )
    running, by_row, by_evicting, capped, demand, failure = extra
    limits = reasons(failure, failure.groups[0]) if failure else []
    more, nodes = by_row.total(), baseline.snapshot.nodes
    unchecked = baseline.caveats + caveats.of_group(baseline.snapshot, job, group)
    doubts = clauses(unchecked, "not-known") if more else []
    return Headroom(
        job=job.id,
        namespace=job.namespace,
        group=group.name,
        summary=sentences(
            f"{group_name(job.key, group.name)}: {_fit(more, len(by_row), capped)}",
            not_known(doubts, "so many do"),
            f"After that: {', '.join(r.text for r in limits)}." if limits else "",
            _sole_volume(group),
            f"Another {by_evicting:,} would fit by evicting." if by_evicting else "",
            _scaling_limit(group, running + more),
        ),
        running=running,
        more=more,
        more_by_evicting=by_evicting,
        capped=capped,
        demand=demand,
        node_count=len(by_row),
        nodes=[
            NodeShare(nodes[row].name, nodes[row].id, number)
            for row, number in by_row.most_common(LISTED_NODES)
        ],
        limits=limits,
        not_known=doubts,
    )


def _group(job: Job, name: str) -> Group:
    if job.is_system:
        raise Refused(f'"{job.id}" is a {job.type} job: it has one allocation on each node.')
    group = job.groups[0] if not name and len(job.groups) == 1 else job.group(name)
    if group is None:
        known = listing([each.name for each in job.groups], limit=10)
        if name:
            raise NotFound(f'Job "{job.id}" has no group "{name}". It has: {known}.')
        raise Refused(f'Say which group of "{job.id}". It has: {known}.')
    return group


def _fit(more: int, nodes: int, capped: bool) -> str:
    if not more and not capped:
        return "no more fit."
    fit = f"{more:,} more {'fits' if more == 1 else 'fit'}, on {count(nodes, 'node')}"
    return f"{fit}, which is all that one job may have." if capped else f"{fit}."


def _sole_volume(group: Group) -> str:
    if volume := queries.sole_volume(group):
        return (
            f"Its volume {volume.source} is {volume.access_mode}, so the group can have only one."
        )
    return ""


def _scaling_limit(group: Group, possible: int) -> str:
    if group.scaling and group.scaling[1] < possible:
        return f"Its scaling block allows {group.scaling[1]:,} in all."
    return ""
