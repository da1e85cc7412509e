"""How many nodes of a shape it takes to clear the waiting queue."""

from collections import Counter

import numpy as np

from schedweb.advice.backlog import backlog
from schedweb.advice.budget import boundary, gather
from schedweb.advice.fork import Fork
from schedweb.advice.losses import Shortage
from schedweb.advice.shapes import MAX_ADDED, Shape, copies, existing_shapes, prototype
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.engine import Change, Snapshot, feasible_nodes, nodes, nodes_needed, queries, waking
from schedweb.explain.caveats import not_known
from schedweb.explain.words import OutputValue, count, group_name, listing, sentences

MOST_SHAPES = 12


class GrowthOption(OutputValue, frozen=True):
    shape: str
    like: str
    cpu: int
    memory: int
    gpus: int
    datacenter: str
    pool: str
    summary: str
    nodes: int  # one fewer places less
    at_least: int  # no packing could do with fewer
    fewest: bool  # proved, since the two are equal
    clears: bool  # the whole queue
    places: int
    helps: list[str]
    left: list[Shortage]  # what no number of such nodes would place


class Growth(OutputValue, frozen=True):
    summary: str
    waiting: int
    complete: bool  # every shape was tried before the time ran out
    options: list[GrowthOption]  # the best first
    not_known: list[str] = []  # why the new nodes might not be enough


def growth(baseline: Fork, shape: Shape | None = None) -> Growth:
    """Without a shape, each of the cluster's own that suits something in the queue is tried."""
    baseline = decided_again(baseline.branch())
    snapshot, complete = baseline.snapshot, True
    model = prototype(snapshot, shape) if shape else None
    waiting = backlog(snapshot).total()
    if not waiting:
        return Growth("Nothing is waiting.", 0, True, [])
    if shape and model:
        options = [_option(baseline, shape, model)]
    else:
        tried = (
            _option(baseline, Shape(like=snapshot.nodes.label(node)), node)
            for node in _promising(snapshot)
        )
        options, complete = gather(option for option in tried if option.places)
        options.sort(key=lambda o: (not o.clears, -o.places, o.nodes, o.cpu * o.memory))
    nothing = "No node like the present ones would place any of it." if complete else ""
    doubts = baseline.doubts_about(backlog(snapshot)) if options else []
    summary = sentences(
        f"{waiting:,} waiting.",
        options[0].summary if options else nothing,
        not_known(doubts, "that is enough"),
        "" if complete else "Time ran out before every shape was tried.",
    )
    return Growth(summary, waiting, complete, options, doubts)


def _promising(snapshot: Snapshot) -> list[Node]:
    """Of each shape, the node whose attributes suit the most of what waits."""
    suited = np.zeros(len(snapshot.nodes), np.int64)
    for (key, group), number in backlog(snapshot).items():
        context = queries.waiting_context(snapshot, key, group)
        if context and not context.job.is_system:
            suited += feasible_nodes(context) * number
    score = dict(zip(snapshot.nodes.row, suited.tolist(), strict=True))
    shapes = existing_shapes(node for node in snapshot.nodes if score[node.id])
    best = [max(alike, key=lambda node: score[node.id]) for alike in shapes]
    return sorted(best, key=lambda node: -score[node.id])[:MOST_SHAPES]


def _option(baseline: Fork, shape: Shape, model: Node) -> GrowthOption:
    """Add a node for each waiting allocation, then bisect for the fewest that place as much."""
    before = backlog(baseline.snapshot)
    most = min(_placeable_anywhere(baseline.snapshot, before), MAX_ADDED)
    oversized = _grown(baseline, model, most)
    incurable = backlog(oversized.snapshot)
    placed = before - incurable
    number = at_least = 0
    if placed:
        at_least = min(nodes_needed(baseline.snapshot, oversized.snapshot, model), most)
        number = boundary(
            lambda n: backlog(_grown(baseline, model, n).snapshot) <= incurable, most, 0, at_least
        )
    after = decided_again(_grown(baseline, model, number)) if number else baseline
    left = [Shortage.of(after, *each, n) for each, n in backlog(after.snapshot).most_common()]
    helps = [group_name(*each) for each, _ in placed.most_common()]
    fewest = bool(number) and number == at_least
    return GrowthOption(
        shape=shape.which(),
        like=shape.like,
        cpu=model.cpu,
        memory=model.memory,
        gpus=model.gpu_count,
        datacenter=model.datacenter,
        pool=model.pool,
        summary=_summary(shape, number, at_least, placed.total(), left),
        nodes=number,
        at_least=at_least,
        fewest=fewest,
        clears=not left,
        places=placed.total(),
        helps=helps,
        left=left,
    )


def _placeable_anywhere(snapshot: Snapshot, waiting: Counter[tuple[JobKey, str]]) -> int:
    """How much waits, but for system jobs, which wait for room on the existing nodes."""
    tied = {key for key, job in snapshot.jobs.items() if job.is_system}
    return sum(number for (key, _), number in waiting.items() if key not in tied)


def _grown(baseline: Fork, model: Node, number: int) -> Fork:
    fork = baseline.branch()
    fork.apply(nodes.register(fork.snapshot, copies(fork.snapshot, model, number), fork.now))
    fork.run()
    return fork


def decided_again(fork: Fork) -> Fork:
    """Evaluate all waiting work again, since its counts and reasons may be out of date."""
    fork.apply(Change.of(*map(waking.wake, fork.snapshot.waiting.values())))
    fork.run()
    return fork


def _summary(shape: Shape, number: int, at_least: int, places: int, left: list[Shortage]) -> str:
    if not number:
        return f"Nodes {shape.which()} would place none of it."
    does = f"would place {places:,}" if left else "would clear the queue"
    proof = "That is the fewest."
    if number != at_least:
        proof = f"With {number - 1:,}, more is left waiting."
    names = listing([each.name for each in left], limit=3)
    return sentences(
        f"Adding {count(number, 'node')} {shape.which()} {does}.",
        proof,
        f"More of them would not help {names}." if left else "",
    )
