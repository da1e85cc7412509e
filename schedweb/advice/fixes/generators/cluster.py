"""Changing the cluster: adding nodes, making some eligible, or releasing a reservation."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from msgspec.structs import replace

from schedweb.advice.fixes.candidates import Adjustment, CandidateFix, nearest, rules
from schedweb.advice.fixes.edits import ClusterChange
from schedweb.advice.fixes.trials import Trial
from schedweb.advice.shapes import MAX_ADDED, existing_shapes
from schedweb.advice.what_if.changes import AddNodes, MakeEligible, ReleaseReservation
from schedweb.domain.job import Group, is_alias
from schedweb.domain.node import Node
from schedweb.engine import Change, Snapshot, estimates, queries
from schedweb.engine.record.entries import Check
from schedweb.explain.words import count, listing, reservation_name, size, speed

_MOST_SHAPES = 3
_MOST_SINGLY = 4


def make_eligible(trial: Trial) -> Iterator[CandidateFix]:
    snapshot, adjustments = trial.fork.snapshot, []
    ineligible = snapshot.nodes.states.where(lambda state: state == "ineligible")
    for group, checks in trial.short() if ineligible.any() else ():
        takes = estimates.copies_per_node(trial.context(group.name), ignoring="ready")
        rows = np.flatnonzero(nearest(trial, checks, rules("ready"), ineligible))
        best_first = rows[np.argsort(-takes[rows], kind="stable")]
        names = [snapshot.nodes.label(snapshot.nodes[row]) for row in best_first]
        adjustments.append(Adjustment(0, len(names), partial(_eligible, names), 1))
    yield CandidateFix(adjustments, rules("ready"))


def release(trial: Trial) -> Iterator[CandidateFix]:
    holders = (each for group in trial.record.groups for each in group.kept_out if not each.gang)
    changes = [_released(trial, name) for name in dict.fromkeys(h.reservation for h in holders)]
    yield from (CandidateFix.of([change], queries.is_shortage) for change in changes[:_MOST_SINGLY])
    if changes[1:]:
        yield CandidateFix.of(changes, queries.is_shortage)


def add_nodes(trial: Trial) -> Iterator[CandidateFix]:
    """For each short group, the shape of which it needs fewest; then the runners-up."""
    waiting = sum(g.count for entry in trial.fork.snapshot.waiting.values() for g in entry.groups)
    ranked = [_shapes_for(trial, group, checks) for group, checks in trial.short()]
    for choices in islice(zip(*ranked, strict=False), _MOST_SHAPES):
        needs: dict[str, tuple[int, Node]] = {}
        for number, model in choices:
            needs[model.id] = max(number, needs.get(model.id, (0,))[0]), model
        limit = min(max(waiting, sum(group.count for group in trial.job.groups)), MAX_ADDED)
        label = trial.fork.snapshot.nodes.label
        adjustments = [
            Adjustment(0, limit, partial(_added, m, label(m)), n) for n, m in needs.values()
        ]
        yield CandidateFix(adjustments, lambda _: True)


def _shapes_for(trial: Trial, group: Group, checks: list[Check]) -> list[tuple[int, Node]]:
    """Nodes to copy, each with how many it should take. The smaller goes first among equals."""
    snapshot = trial.fork.snapshot
    rows = np.flatnonzero(queries.nodes_worth_copying(checks)).tolist()
    if trial.job.is_system or not rows:  # a system job is short on the nodes that there are
        return []
    models = [nodes[0] for nodes in existing_shapes(snapshot.nodes[row] for row in rows)]
    present = (a for node in models for a in snapshot.occupancy(node.id).allocations)
    fresh = (replace(node, status="ready", eligible=True, drain=None) for node in models)
    new_nodes = Snapshot().apply(Change.of(*fresh, *(a for a in present if a.job_type == "system")))
    context = trial.context(group.name, new_nodes)
    record = next(each for each in trial.record.groups if each.name == group.name)
    gang = trial.record.gang
    missing = min(gang.total - gang.fit, group.count) if gang else record.unplaced
    takes = zip(estimates.copies_per_node(context).tolist(), new_nodes.nodes, strict=True)
    options = [(-(-missing // each), node) for each, node in takes if each]
    return sorted(options, key=lambda option: (option[0], option[1].memory, option[1].cpu))


def _added(model: Node, label: str, number: int) -> ClusterChange:
    return ClusterChange(
        kind="add_nodes",
        words=f"add {count(number, 'node')} like {label}",
        cost=f"{speed(model.cpu * number)} and {size(model.memory * number)} of new machines.",
        weight=1 - 0.3 / number,
        step=AddNodes(like=label, count=number),
    )


def _eligible(names: list[str], number: int) -> ClusterChange:
    chosen = sorted(names[:number])
    return ClusterChange(
        kind="eligible",
        words=f"make {listing(chosen, limit=3)} eligible",
        cost="Other work may then go there too.",
        weight=0.5 - 0.15 / number,
        step=MakeEligible(nodes=tuple(chosen)),
    )


def _released(trial: Trial, name: str) -> ClusterChange:
    holds = len(trial.fork.snapshot.reservations[name].holds)
    owners = "Its owners" if is_alias(name) else f"The owners of {name}"
    return ClusterChange(
        kind="release",
        words=f"release {reservation_name(name)}",
        cost=f"{owners} lose {count(holds, 'hold')}.",
        weight=0.55,
        step=ReleaseReservation(reservation=name),
    )
