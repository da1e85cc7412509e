"""A runbook for a plan that makes room or rebalances."""

from collections.abc import Iterator

from schedweb.advice.fork import Fork
from schedweb.advice.moves.proposals import Proposal, checked_steps
from schedweb.advice.moves.steps import Step, apply_moves
from schedweb.advice.outages import nothing_runs
from schedweb.advice.runbooks.runbook import (
    Goal,
    MoveStep,
    Runbook,
    load_of,
    placed,
    planned_groups,
    planned_nodes,
    steering_note,
)
from schedweb.domain.errors import Refused
from schedweb.engine import Change, Snapshot, queries
from schedweb.explain.caveats import not_known
from schedweb.explain.words import count, group_name, job_name, listing, sentences


def moves_runbook(actual: Snapshot, baseline: Fork, proposal: Proposal) -> Runbook:
    """Raises Conflict if the plan no longer holds."""
    key, start = proposal.key, baseline.snapshot
    if key.is_reservation:
        raise Refused("Nomad has no reservations, so there is no script for this plan.")
    steps = checked_steps(start, proposal, baseline.now, baseline.deadline)
    outcome = apply_moves(baseline.branch(), steps)
    moves = tuple(_moves(actual, start, steps, baseline.now))
    involved = {id for move in moves for id in (move.source, move.destination)}
    present = (a.job for id in involved for a in start.occupancy(id).allocations)
    keys = [each for each in present if each in start.jobs and start.job(each).type == "service"]

    name, total = job_name(key), count(len(moves), "move")
    summary = f"{total}, after which {proposal.places:,} more of {name} can start."
    if not proposal.places:
        summary = f"{total}, after which {name} has {proposal.left:,} out of place."
    sources = listing(sorted({start.node(move.source).name for move in moves}), limit=3)
    notes = (
        steering_note(moves),
        f"Once work has left {sources}, no new work goes there until the last move is healthy,"
        " so that nothing else takes the room.",
        sentences(
            "Each allocation stops before its replacement is healthy.",
            nothing_runs(sorted(group_name(*each) for each in outcome.interrupted)),
        ),
    )
    doubts = outcome.doubts_about(move.group for move in moves)
    return Runbook(
        kind="make-room" if proposal.places else "rebalance",
        title=f"Make room for {name}" if proposal.places else f"Rebalance {name}",
        summary=sentences(summary, not_known(doubts, "they work")),
        notes=tuple(filter(None, notes)),
        steps=moves,
        nodes=planned_nodes(start),
        groups=planned_groups(actual, [key, *keys, *(move.group[0] for move in moves)]),
        goal=Goal(key, len(placed(outcome.snapshot, key))) if proposal.places else None,
    )


def _moves(actual: Snapshot, start: Snapshot, steps: list[Step], now: float) -> Iterator[MoveStep]:
    """Rivals are found in the actual cluster, which lacks what only the baseline has placed."""
    real = actual.apply(Change(policy=start.policy))
    for step in steps:
        a, to = step
        if a.id not in real.allocations_of(a.job):
            raise Refused(f"{a.name} is not running yet, so it cannot be moved.")
        with_room = (real.nodes[row].id for row in queries.move_destinations(real, a, now).tolist())
        rivals = tuple(sorted(id for id in with_room if id != to))
        yield MoveStep((a.job, a.group), a.index, a.node_id, to, rivals, load_of(start, to))
        real, start = step.applied(real, now), step.applied(start, now)
