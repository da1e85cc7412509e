"""Plans of moves that make room for work that waits."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from schedweb.advice.backlog import backlog, lacking
from schedweb.advice.budget import gather
from schedweb.advice.fork import Fork
from schedweb.advice.moves.bounds import moves_needed, obstacle
from schedweb.advice.moves.proposals import Proposal
from schedweb.advice.moves.search import MoveSearch
from schedweb.advice.moves.spreads import has_spread, misplaced
from schedweb.advice.moves.steps import MAX_MOVES, Move, MoveSimulator, Step
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import MAX_PRIORITY, JobKey
from schedweb.domain.queue import Trigger
from schedweb.engine import Change, Snapshot, gangs, group_counts, queries
from schedweb.explain.caveats import not_known
from schedweb.explain.words import OutputValue, count, group_name, job_name, listing, sentences

Steps = tuple[Step, ...]


class RoomPlan(OutputValue, frozen=True):
    summary: str
    waiting: int
    places: int = 0
    fewest: bool = False  # proved: no shorter list places all that waits, unless by evicting
    complete: bool = True  # the search ended before its time did
    moves: list[Move] = []
    evicts: int = 0
    also_places: list[str] = []  # other waiting groups that get some of the room
    unbalances: list[str] = []  # moved jobs that end further from their spread
    proposal: Proposal | None = None  # what to hand back to apply it
    not_known: list[str] = []  # why the moves might not work in the real cluster


def make_room(actual: Snapshot, baseline: Fork, key: JobKey) -> RoomPlan:
    """`baseline` is the fork of `actual` that `Fork.at_rest` gives."""
    if not key.is_reservation:
        actual.job(key)
    elif key.id not in actual.reservations:
        raise NotFound(f'There is no unfinished reservation named "{key.id}".')
    name, waiting = job_name(key), lacking(baseline.snapshot, key).total()
    if not waiting and (held := _held_back(baseline.snapshot, key)):
        return RoomPlan(f"Moves cannot help {name}: its deployment has failed or is paused.", held)
    if not waiting:
        return RoomPlan(f"{name} lacks no room.", waiting)
    if reason := obstacle(baseline.snapshot, key):
        return RoomPlan(f"Moves cannot help {name}: {reason}.", waiting)

    simulator = MoveSimulator(actual, baseline)
    found, complete = gather(_better_plans(simulator, key), last=1)
    plan = RoomPlan(f"No moves were found that make room for {name}.", waiting)
    if found:
        plan = _plan(simulator, key, *found[-1])
    late = "" if complete else "The search ran out of time."
    return replace(plan, complete=complete, summary=sentences(plan.summary, late))


def _held_back(snapshot: Snapshot, key: JobKey) -> int:
    """How many a job lacks for which its halted deployment seeks no room."""
    job, deployment = snapshot.jobs.get(key), snapshot.deployments.get(key)
    if not (job and deployment and deployment.version == job.version):
        return 0
    short = sum(each.wanted - each.placed for each in group_counts(snapshot, job).values())
    return short if deployment.status in ("failed", "paused") else 0


def _plan(simulator: MoveSimulator, key: JobKey, steps: Steps, outcome: Fork) -> RoomPlan:
    before, after = simulator.baseline.snapshot, outcome.snapshot
    waiting, left = lacking(before, key).total(), lacking(after, key).total()
    evicts = sum(len(decision.victims) for decision in outcome.decisions)
    fewest = not (left or evicts) and (
        len(steps) == 1 or len(steps) == moves_needed(before, key, simulator.may_move)
    )
    others = [group_name(*each) for each in backlog(before) - backlog(after) if each[0] != key]
    moved = map(before.job, dict.fromkeys(step.allocation.job for step in steps))
    unbalanced = [
        job_name(job.key)
        for job in filter(has_spread, moved)
        if misplaced(after, job) > misplaced(before, job)
    ]
    moving = ((step.allocation.job, step.allocation.group) for step in steps)
    doubts = list(dict.fromkeys(outcome.not_known + outcome.doubts_about(moving)))
    placed = f"{waiting - left:,}" if left else "it" if waiting == 1 else "them all"
    moves = count(len(steps), "move")
    return RoomPlan(
        summary=sentences(
            f"{job_name(key)} lacks {waiting:,}, and {moves} would place {placed}.",
            "That is the fewest." if fewest else "",
            not_known(doubts, "they work"),
            f"It then evicts {count(evicts, 'allocation')}." if evicts else "",
            f"Some of the room goes to {listing(others, limit=3)}." if others else "",
            f"It upsets the spread of {listing(unbalanced, limit=3)}." if unbalanced else "",
        ),
        waiting=waiting,
        places=waiting - left,
        fewest=fewest,
        moves=[Move.of(before, step) for step in steps],
        evicts=evicts,
        not_known=doubts,
        also_places=others,
        unbalances=unbalanced,
        proposal=Proposal.of(key, steps, places=waiting - left),
    )


def _better_plans(simulator: MoveSimulator, key: JobKey) -> Iterator[tuple[Steps, Fork]]:
    """Plans with their outcomes. Each places more than the last, or as much with fewer moves."""
    best: Steps = ()
    left = lacking(simulator.baseline.snapshot, key).total()
    for steps in _growing_plans(simulator, key):
        after = simulator.after(steps)
        if lacking(after.snapshot, key).total() < left:
            best, left = steps, lacking(after.snapshot, key).total()
            yield best, after
    for needless in reversed(best if len(best) > 1 else ()):
        with suppress(Refused):
            after = simulator.after(shorter := tuple(step for step in best if step != needless))
            if lacking(after.snapshot, key).total() <= left:
                yield (best := shorter), after


def _growing_plans(simulator: MoveSimulator, key: JobKey) -> Iterator[Steps]:
    steps: Steps = ()
    while (more := _next_moves(simulator, key, steps)) and len(steps + more) <= MAX_MOVES:
        yield (steps := steps + more)


def _next_moves(simulator: MoveSimulator, key: JobKey, steps: Steps) -> Steps:
    """Moves that place more of the job; failing that, moves that place work ahead of it."""
    state = _without_gang_rule(simulator.after(steps), key)
    short, queued = lacking(state, key), backlog(state).total()
    taken_by_others: list[Steps] = []

    def works(more: Steps) -> bool:
        try:
            after = _without_gang_rule(simulator.after(steps + more), key)
        except Refused:
            return False
        if backlog(after).total() < queued:
            taken_by_others.append(more)
        return lacking(after, key).total() < short.total()

    closed = {step.allocation.node_id for step in steps if simulator.simultaneous}
    for group, wanted in short.items():
        context = queries.waiting_context(state, key, group)
        if context and (found := MoveSearch(simulator, context, wanted, closed).shortest(works)):
            return found
    return min(taken_by_others, key=len, default=())


def _without_gang_rule(fork: Fork, key: JobKey) -> Snapshot:
    """The cluster as if a gang could start in part, so that each placement shows as progress."""
    job = fork.snapshot.jobs.get(key)
    if job and gangs.is_gathering(job):
        change = gangs.released(fork.snapshot, key, "used")
        first = Trigger(key, "job-register", priority=MAX_PRIORITY + 1)
        change.absorb(Change.of(replace(job, gang_state="started"), first))
        fork = fork.branch()
        fork.apply(change)
        fork.run()
    return fork.snapshot
