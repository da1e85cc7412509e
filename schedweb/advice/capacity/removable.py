"""Which nodes could go, all together, with everything still placed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from schedweb.advice.backlog import backlog
from schedweb.advice.budget import gather
from schedweb.advice.fork import Fork
from schedweb.advice.losses import Shortage, retiring, shortages
from schedweb.advice.selection import Selection, select_nodes
from schedweb.domain.allocation import Allocation
from schedweb.domain.node import Node
from schedweb.engine import Snapshot
from schedweb.explain.caveats import not_known
from schedweb.explain.words import OutputValue, count, listing, sentences, size, speed

_STRIDE = 3  # by how much a batch grows or shrinks


class SpareNode(OutputValue, frozen=True):
    node: str
    node_id: str
    datacenter: str
    pool: str
    cpu: int
    memory: int
    allocations: int  # that would restart elsewhere
    protected: int  # of those: originators and opted-out ones


class NeededNode(OutputValue, frozen=True):
    node: str
    node_id: str
    reason: str  # what would be short, if it went with the spare nodes found before it


class Removable(OutputValue, frozen=True):
    summary: str
    considered: int
    complete: bool  # each of those was tried before the time ran out
    cpu: int
    memory: int
    moved: int
    evicted: int
    nodes: list[SpareNode]
    needed: list[NeededNode]


class _Verdict(NamedTuple):
    nodes: Sequence[Node]
    short: list[Shortage]
    evicted: int
    not_known: list[str]

    @property
    def passes(self) -> bool:
        return not (self.short or self.not_known)


def removable(baseline: Fork, among: Selection | None = None) -> Removable:
    """The emptiest are tried first. Another choice of nodes might be a larger one."""
    snapshot = baseline.snapshot
    chosen = select_nodes(snapshot, among) if among else snapshot.nodes
    up = [node for node in chosen if node.status != "down"]
    candidates = sorted(up, key=lambda node: _disruption(snapshot, node))
    verdicts, complete = gather(_verdicts(baseline, candidates))

    passed = [verdict for verdict in verdicts if verdict.passes]
    spare = [_spare(snapshot, node) for verdict in passed for node in verdict.nodes]
    cpu, memory = sum(node.cpu for node in spare), sum(node.memory for node in spare)
    moved, waiting = sum(node.allocations for node in spare), backlog(snapshot).total()
    doubts = list(dict.fromkeys(text for v in verdicts if not v.short for text in v.not_known))
    could_go = (
        f"{len(spare):,} of {count(len(up), 'node')} could go together, with {speed(cpu)} and"
        f" {size(memory)}. {count(moved, 'allocation')} would move."
    )
    return Removable(
        summary=sentences(
            could_go if spare else "No node was found that could go.",
            not_known(doubts, "others could"),
            "" if complete else "Time ran out before every node was tried.",
            f"What is waiting already ({waiting:,}) is not counted." if waiting else "",
        ),
        considered=len(up),
        complete=complete,
        cpu=cpu,
        memory=memory,
        moved=moved,
        evicted=passed[-1].evicted if passed else 0,
        nodes=sorted(spare, key=lambda each: each.node),
        needed=sorted((_needed(v) for v in verdicts if not v.passes), key=lambda each: each.node),
    )


def _verdicts(baseline: Fork, candidates: list[Node]) -> Iterator[_Verdict]:
    """Each trial also loses the spare nodes found so far, so that they can all go together."""
    spare: list[Node] = []
    batch = max(sum(not _movers(baseline.snapshot, node) for node in candidates), 1)
    while candidates:
        trying = candidates[:batch]
        fork = retiring(baseline, spare + trying)
        short = shortages(baseline.snapshot, fork)
        evicted = sum(len(each.victims) for each in fork.decisions)
        verdict = _Verdict(trying, short, evicted, fork.not_known)
        if verdict.passes or len(trying) == 1:
            yield verdict
            spare += trying if verdict.passes else []
            candidates = candidates[len(trying) :]
        batch = len(trying) * _STRIDE if verdict.passes else max(len(trying) // _STRIDE, 1)


def _movers(snapshot: Snapshot, node: Node) -> list[Allocation]:
    return [
        a for a in snapshot.occupancy(node.id).allocations if a.live and a.victim_class != "system"
    ]


def _disruption(snapshot: Snapshot, node: Node) -> tuple[bool, float, int]:
    movers = _movers(snapshot, node)
    held = [a.resources for a in movers] + [
        h.hold.resources for h in snapshot.occupancy(node.id).holds
    ]
    load = sum(r.cpu / max(node.cpu, 1) + r.memory / max(node.memory, 1) for r in held)
    return any(a.victim_class != "ordinary" for a in movers), load, len(movers)


def _spare(snapshot: Snapshot, node: Node) -> SpareNode:
    movers = _movers(snapshot, node)
    protected = sum(a.victim_class != "ordinary" for a in movers)
    where = node.datacenter, node.pool
    return SpareNode(node.name, node.id, *where, node.cpu, node.memory, len(movers), protected)


def _needed(verdict: _Verdict) -> NeededNode:
    (node,) = verdict.nodes
    if not verdict.short:
        return NeededNode(node.name, node.id, not_known(verdict.not_known, "it could go"))
    lacking = [f"{each.name} by {each.short:,}" for each in verdict.short]
    return NeededNode(node.name, node.id, f"Leaves short: {listing(lacking, limit=3)}.")
