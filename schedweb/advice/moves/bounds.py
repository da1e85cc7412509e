"""Why no moves can help a job, and how few could."""

from collections.abc import Callable, Iterator

import numpy as np

from schedweb.advice.backlog import lacking
from schedweb.advice.moves.steps import MAX_MOVES, pinned
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.queue import QUOTA
from schedweb.engine import (
    Mask,
    PlacementContext,
    Snapshot,
    feasible_nodes,
    gangs,
    move_bounds,
    queries,
    rule_named,
)
from schedweb.explain.words import amount, group_name


def obstacle(snapshot: Snapshot, key: JobKey) -> str:
    """Why no moves can place any more of it, as a clause. "" if enough is free in total."""
    job = snapshot.jobs.get(key)
    if job and key in snapshot.waiting and gangs.is_gathering(job):
        unheld = queries.without_placeholders(snapshot, key)
        return next(filter(None, (_obstacle(*each) for each in _contexts(unheld, key))), "")
    found = [_obstacle(context, 1) for context, _ in _contexts(snapshot, key)]
    return "" if "" in found else next(iter(found), "nothing of it waits for room")


def moves_needed(snapshot: Snapshot, key: JobKey, may_move: Callable[[Allocation], bool]) -> int:
    """A lower bound on the moves that place all that a job lacks, if nobody is evicted.

    It assumes that whatever leaves a node fits elsewhere, and that the largest leave first.
    """
    may_gain_room = queries.nodes_that_may_gain_room(snapshot)
    bounded = (
        each
        for each in _contexts(snapshot, key)
        if not (feasible_nodes(each[0]) & may_gain_room).any()
    )
    return max(
        (move_bounds.fewest_moves(*each, may_move, MAX_MOVES) for each in bounded), default=1
    )


def _contexts(snapshot: Snapshot, key: JobKey) -> Iterator[tuple[PlacementContext, int]]:
    for group, wanted in lacking(snapshot, key).items():
        if context := queries.waiting_context(snapshot, key, group):
            yield context, wanted


def _running_newest(context: PlacementContext) -> Mask:
    group, nodes = context.group, context.nodes
    own = context.proposed.snapshot.allocations_of(context.job.key).values()
    newest = (a for a in own if (a.group, a.fingerprint) == (group.name, group.fingerprint))
    running = np.zeros(len(nodes), np.bool_)
    running[[nodes.row[a.node_id] for a in newest if a.live and a.node_id in nodes.row]] = True
    return running


def _obstacle(context: PlacementContext, together: int) -> str:
    name, suits = group_name(context.job.key, context.group.name), feasible_nodes(context)
    if not suits.any():
        return f"no node suits {name}"
    if len(context.job.groups) == 1:
        if any(
            check.failed[suits].all() for check in rule_named(QUOTA).judge(context, slice(None))
        ):
            return f"the quota of its namespace has too little left for {name}"
        suits = suits & queries.nodes_lacking_only_room(context)
        if not suits.any():
            return f"its distinct rules close every node that suits {name}"
    if context.job.is_system:  # room on a node that has it already is of no use
        suits = suits & ~_running_newest(context)
    for resource, capacity in move_bounds.capacity_by_resource(context).items():
        suits = suits & (capacity >= context.demand[resource])
    if not suits.any():
        other = "other " if context.own().any() else ""
        return f"no {other}node that suits {name} is large enough, even when empty"
    if not move_bounds.could_be_cleared(
        context, suits, lambda a: not pinned(context.proposed.snapshot, a)
    ):
        return f"what fills the nodes that suit {name} is reserved, or may not move"
    for resource, room in move_bounds.free_by_resource(context).items():
        total = int(room[context.nodes.ready].clip(0).sum())
        wanted = context.demand[resource] * together
        if total < wanted and not context.may_evict:
            wants, has = amount(resource, wanted), amount(resource, total)
            return f"the cluster is short of {resource}: {name} wants {wants}, and {has} is free"
    return ""
