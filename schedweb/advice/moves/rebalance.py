"""Rebalancing: moves that restore a job's spread."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from schedweb.advice.budget import check_time, gather
from schedweb.advice.fork import Fork
from schedweb.advice.moves.proposals import Proposal
from schedweb.advice.moves.spreads import Balance, balances, members, misplaced, misplaced_in
from schedweb.advice.moves.steps import MAX_MOVES, Move, MoveSimulator, Step
from schedweb.advice.selection import job_named
from schedweb.domain.errors import Refused
from schedweb.domain.job import Group, Job, JobKey
from schedweb.engine import Snapshot, queries
from schedweb.explain.caveats import not_known
from schedweb.explain.words import OutputValue, count, job_name, sentences

LISTED_SHARES = 50
_NOISE = 1e-6


class Share(OutputValue, frozen=True):
    value: str
    due: float
    before: int
    after: int


class SpreadShift(OutputValue, frozen=True):
    group: str
    attribute: str
    shares: list[Share]  # those that change first; none that is and stays empty and is due none


class SpreadPlan(OutputValue, frozen=True):
    summary: str
    misplaced: int
    left: int  # misplaced after the moves
    fewest: bool  # proved: no shorter list restores the spread
    complete: bool  # the search ended before its time did
    moves: list[Move]
    spreads: list[SpreadShift]
    proposal: Proposal | None  # what to hand back to apply it
    not_known: list[str] = []  # why the moves might not work in the real cluster


def rebalance(actual: Snapshot, baseline: Fork, key: JobKey, attribute: str = "") -> SpreadPlan:
    """With an attribute, the aim is an even spread over that, and not the job's own."""
    job_named(actual, key)
    simulator, before = MoveSimulator(actual, baseline), baseline.snapshot
    job = before.job(key)
    wrong = misplaced(before, job, attribute)
    found, complete = gather(_better_plans(simulator, job, attribute), last=1)
    steps, after = found[0] if found else ([], before)
    left = misplaced(after, job, attribute)
    fewest = bool(steps) and not left and len(steps) == wrong
    doubts = baseline.doubts_about((s.allocation.job, s.allocation.group) for s in steps)
    return SpreadPlan(
        summary=sentences(
            _summary(job_name(key), wrong, len(steps), left, complete),
            "That is the fewest." if fewest else "",
            not_known(doubts, "the moves work"),
            "" if complete else "The search ran out of time.",
        ),
        misplaced=wrong,
        left=left,
        fewest=fewest,
        complete=complete,
        moves=[Move.of(before, step) for step in steps],
        spreads=[
            _shift(group, *pair)
            for group in job.groups
            for pair in zip(
                *(balances(each, job, group, attribute) for each in (before, after)), strict=True
            )
        ],
        proposal=Proposal.of(key, steps, left=left, attribute=attribute) if steps else None,
        not_known=doubts,
    )


def _better_plans(
    simulator: MoveSimulator, job: Job, attribute: str
) -> Iterator[tuple[list[Step], Snapshot]]:
    """Plans that each leave fewer out of place than the one before, or as few with fewer moves."""
    steps: list[Step] = []
    reached, now = simulator.start, simulator.baseline.now
    for group in job.groups:
        start, earlier, snapshot, trying = reached, steps, reached, list[Step]()
        least = misplaced_in(start, job, group, attribute)
        while len(earlier) + len(trying) < MAX_MOVES and (
            step := _best_step(simulator, snapshot, job, group, attribute)
        ):
            snapshot, trying = step.applied(snapshot, now), [*trying, step]
            if (left := misplaced_in(snapshot, job, group, attribute)) < least:
                steps, reached, least = earlier + trying, snapshot, left
                yield steps, reached
        # A step that evens out counts can still leave as many out of place as it found.
        for step in steps[len(earlier) :][::-1]:
            check_time(simulator.baseline.deadline)
            if _left_without(reached, step, job, group, attribute) > least:
                continue
            fewer = [other for other in steps if other is not step]
            with suppress(Refused):  # a later step needs the room that it frees
                snapshot = _after(start, fewer[len(earlier) :], now)
                if (left := misplaced_in(snapshot, job, group, attribute)) <= least:
                    steps, reached, least = fewer, snapshot, left
                    yield steps, reached


def _after(snapshot: Snapshot, steps: list[Step], now: float) -> Snapshot:
    for step in steps:
        snapshot = step.applied(snapshot, now)
    return snapshot


def _left_without(after: Snapshot, step: Step, job: Job, group: Group, attribute: str) -> int:
    """How many would be out of place if that move were taken back."""
    source, target = after.nodes.row[step.allocation.node_id], after.nodes.row[step.node_id]
    targets = balances(after, job, group, attribute)
    return max(balance.moved(target, source).misplaced for balance in targets)


def _best_step(
    simulator: MoveSimulator, snapshot: Snapshot, job: Job, group: Group, attribute: str
) -> Step | None:
    """The move out of the most overfull share that helps most. Ties go by the scheduler's rank."""
    targets, row_of = balances(snapshot, job, group, attribute), snapshot.nodes.row
    if not any(balance.misplaced for balance in targets):
        return None
    movable = {row_of[a.node_id]: a for a in members(snapshot, job, group) if simulator.may_move(a)}
    crowding = np.bincount([row_of[a.node_id] for a in members(snapshot, job, group)])
    best = {row: sum(balance.best_gain(row) for balance in targets) for row in movable}
    for row in sorted(movable, key=lambda row: (-best[row], -crowding[row], row)):
        if best[row] <= _NOISE:
            break
        check_time(simulator.baseline.deadline)
        rows = queries.move_destinations(snapshot, movable[row], simulator.baseline.now)
        gain = np.sum([balance.gain(row)[rows] for balance in targets], axis=0).round(6)
        if len(rows) and gain.max() > 0:
            return Step(movable[row], snapshot.nodes[int(rows[gain.argmax()])].id)
    return None


def _shift(group: Group, before: Balance, after: Balance) -> SpreadShift:
    becomes = dict(zip(after.shares, after.counts.tolist(), strict=True))
    shares = [
        Share(value, round(due, 1), int(was), int(becomes.get(value, 0)))
        for value, due, was in zip(
            before.shares, before.desired.tolist(), before.counts.tolist(), strict=True
        )
        if due or was or becomes.get(value)
    ]
    shares.sort(key=lambda share: (share.before == share.after, not share.before))
    return SpreadShift(group.name, before.spread.attribute, shares[:LISTED_SHARES])


def _summary(name: str, wrong: int, moves: int, left: int, complete: bool) -> str:
    if not wrong:
        return f"{name} is spread as well as it can be."
    has = f"{name} has {count(wrong, 'allocation')} out of place."
    if not moves and not complete:
        return has
    if not moves:
        return f"{has} No move would help: they may not move, or no better node takes them."
    result = f"leave {left:,}" if left else "restore its spread"
    return f"{has} {count(moves, 'move')} would {result}."
