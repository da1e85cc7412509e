"""How many more allocations of a group fit."""

from collections import Counter
from itertools import count as counting
from itertools import islice

from schedweb.advice.fork import Fork
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import MAX_ALLOCATIONS, Group, Job
from schedweb.engine.evaluation import gangs
from schedweb.engine.evaluation.decision import new_record
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.decision_context import DecisionContext
from schedweb.engine.placement.placer import Placer
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.record.entries import GroupRecord
from schedweb.engine.state.snapshot import Snapshot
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


def headroom(rest: Fork, job: Job, group_named: str = "") -> Headroom:
    """Place one after another until the scheduler finds no node. The job need not be submitted."""
    group = _group(job, group_named)
    snapshot = rest.snapshot.apply(gangs.released(rest.snapshot, job.key, "used"))
    context, record = PlacementContext(ProposedUsage(snapshot, job), group), GroupRecord(group.name)
    placer = Placer(context, record, DecisionContext(rest.now, job.key, deadline=rest.deadline))
    running, requests = int(context.own().sum()), _requests(snapshot, job, group)

    placer.may_evict = False
    more = _fill(placer, requests)
    limits = (
        reasons(new_record(snapshot, job, [record], rest.now), record) if record.failure else []
    )
    by_row = Counter(choice.row for choice in record.choices)
    placer.may_evict = context.may_evict
    by_evicting = _fill(placer, requests[more:]) if placer.may_evict else 0

    capped, nodes = more == len(requests), snapshot.nodes
    return Headroom(
        job=job.id,
        namespace=job.namespace,
        group=group.name,
        summary=sentences(
            f"{group_name(job.key, group.name)}: {_fit(more, len(by_row), capped)}",
            f"After that: {', '.join(r.text for r in limits)}." if limits else "",
            f"Another {by_evicting:,} would fit by evicting." if by_evicting else "",
            _scaling_limit(group, running + more),
        ),
        running=running,
        more=more,
        more_by_evicting=by_evicting,
        capped=capped,
        demand=context.demand,
        node_count=len(by_row),
        nodes=[
            NodeShare(nodes[row].name, nodes[row].id, number)
            for row, number in by_row.most_common(LISTED_NODES)
        ],
        limits=limits,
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


def _requests(snapshot: Snapshot, job: Job, group: Group) -> list[Request]:
    """Their indexes matter to a volume that is `per_alloc`."""
    own = snapshot.allocations_of(job.key).values()
    taken = {a.index for a in own if a.live and a.group == group.name}
    others = sum(each.count for each in job.groups) - group.count
    free = (index for index in counting() if index not in taken)
    return list(map(Request, islice(free, max(MAX_ALLOCATIONS - others - len(taken), 0))))


def _fill(placer: Placer, requests: list[Request]) -> int:
    failures = (done for done, request in enumerate(requests) if placer.place(request) is None)
    return next(failures, len(requests))


def _fit(more: int, nodes: int, capped: bool) -> str:
    if not more and not capped:
        return "no more fit."
    fit = f"{more:,} more {'fits' if more == 1 else 'fit'}, on {count(nodes, 'node')}"
    return f"{fit}, which is all that one job may have." if capped else f"{fit}."


def _scaling_limit(group: Group, possible: int) -> str:
    if group.scaling and group.scaling[1] < possible:
        return f"Its scaling block allows {group.scaling[1]:,} in all."
    return ""
