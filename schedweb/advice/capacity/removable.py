"""Which nodes could go, all together, with everything still placed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from schedweb.advice.backlog import backlog
from schedweb.advice.budget import gather
from schedweb.advice.fork import Fork
from schedweb.advice.losses import Shortage, retiring, shortages
from schedweb.advice.margin import Margin, MarginTrial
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
    margin: str = ""  # the part of the margin in which that is short

    @property
    def passes(self) -> bool:
        return not (self.short or self.not_known)


class _KeptMargin:
    """Refuses a removal that leaves less of a margin than the cluster has today."""

    def __init__(self, baseline: Fork, margin: Margin) -> None:
        margin.check(baseline.snapshot)
        self._margin, self._hardest = margin, list[str]()
        self._today = {s.domain: s.lacking for s in MarginTrial(baseline, margin).scenarios()}

    @property
    def note(self) -> str:
        if any(self._today.values()):
            return (
                f"Even today some work would be short with {self._margin.which()};"
                " without these nodes no more would be."
            )
        return f"Room is kept for {self._margin.which()}."

    def judge(self, verdict: _Verdict, without: Fork) -> _Verdict:
        trial = MarginTrial(without, self._margin)
        worse = trial.worse_than(self._today, self._hardest)
        if worse is None:
            return verdict._replace(not_known=list(trial.not_known))
        self._hardest.insert(0, worse.domain)
        part = f"if {self._margin.noun} {worse.domain} is lost" if worse.lost else "after growth"
        return verdict._replace(short=worse.shortages(), margin=f" {part}")


def removable(
    baseline: Fork, among: Selection | None = None, margin: Margin | None = None
) -> Removable:
    """The emptiest are tried first. Another choice of nodes might be a larger one."""
    snapshot = baseline.snapshot
    chosen = select_nodes(snapshot, among) if among else snapshot.nodes
    up = [node for node in chosen if node.status != "down"]
    candidates = sorted(up, key=lambda node: _disruption(snapshot, node))
    kept = _KeptMargin(baseline, margin) if margin else None
    verdicts, complete = gather(_verdicts(baseline, candidates, kept))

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
            kept.note if kept else _without_margin(up, spare),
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


def _without_margin(up: list[Node], spare: list[SpareNode]) -> str:
    going = {each.node_id for each in spare}
    staying = {node.datacenter for node in up if node.id not in going}
    emptied = sorted({each.datacenter for each in spare} - staying)
    whole = f", and nothing is left of datacenter {listing(emptied, limit=3)}" if emptied else ""
    return f"No room is kept for growth or failures{whole}." if spare else ""


def _verdicts(
    baseline: Fork, candidates: list[Node], kept: _KeptMargin | None
) -> Iterator[_Verdict]:
    """Each trial also loses the spare nodes found so far, so that they can all go together."""
    spare: list[Node] = []
    batch = max(sum(not _movers(baseline.snapshot, node) for node in candidates), 1)
    while candidates:
        trying = candidates[:batch]
        fork = retiring(baseline, spare + trying)
        short = shortages(baseline.snapshot, fork)
        evicted = sum(len(each.victims) for each in fork.decisions)
        verdict = _Verdict(trying, short, evicted, fork.not_known)
        if kept and verdict.passes:
            verdict = kept.judge(verdict, fork)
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
    return NeededNode(
        node.name, node.id, f"Leaves short{verdict.margin}: {listing(lacking, limit=3)}."
    )
