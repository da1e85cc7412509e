"""How far a runbook has got, judged from the cluster alone, and whether its rest is still safe."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from schedweb.advice.fork import Fork
from schedweb.advice.moves import steps as moving
from schedweb.advice.outages import serving
from schedweb.advice.runbooks.runbook import FixStep, MoveStep, Runbook, Step, WaveStep, placed
from schedweb.advice.waves.limits import Limits
from schedweb.advice.waves.play import play_wave
from schedweb.advice.waves.question import Maintenance
from schedweb.advice.what_if.changes import submission
from schedweb.advice.what_if.effects import shortfalls
from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.node import LastDrain, Node
from schedweb.engine import Change, OutOfTime, Snapshot
from schedweb.explain.caveats import not_known
from schedweb.explain.words import OutputValue, group_name, job_name, listing, sentences
from schedweb.jobspec import read_job

State = Literal["waiting", "under way", "done", "off plan"]

_SAME_MOMENT = 0.001  # seconds, as in the script
_RETURNING = 60  # seconds after a wave is marked as patched, for its nodes to be made eligible


class StepProgress(OutputValue, frozen=True):
    title: str
    state: State


class RunbookProgress(OutputValue, frozen=True):
    """`safe` is null if that is not known. Each of `changes` stops the script at its next check."""

    summary: str
    steps: list[StepProgress]
    finished: bool
    safe: bool | None  # whether the rest still does what was planned
    changes: list[str]  # since it was planned

    @property
    def tone(self) -> str:
        return "bad" if self.safe is False else "good" if self.safe and not self.changes else "warn"

    @property
    def done(self) -> int:
        return sum(step.state == "done" for step in self.steps)


def finished(runbook: Runbook) -> RunbookProgress:
    steps = [StepProgress(title, "done") for title in runbook.titles()]
    return RunbookProgress("Every step is done.", steps, finished=True, safe=True, changes=[])


def follow(runbook: Runbook, actual: Snapshot, now: float, baseline: Fork | str) -> RunbookProgress:
    """The steps that are left are played on `baseline`. A sentence says why there is none."""
    states, goal = list(_states(runbook, actual, now)), runbook.goal
    steps = [StepProgress(*each) for each in zip(runbook.titles(), states, strict=True)]
    left = [step for step, state in zip(runbook.steps, states, strict=True) if state != "done"]
    held = _held(runbook, actual, states)
    if not left and (goal is None or len(placed(actual, goal.job)) >= goal.placed):
        return finished(runbook)

    changes = list(_changes(runbook, actual, held, is_submitted=states != ["waiting"]))
    safe, verdict = _verdict(runbook, baseline, left, held)
    stops = "The script will stop at its next check, as the cluster is not as planned:"
    summary = sentences(
        f"Steps done: {states.count('done'):,} of {len(steps):,}.",
        verdict,
        f"{stops} {listing(changes, limit=3)}." if changes else "",
    )
    return RunbookProgress(summary, steps, finished=False, safe=safe, changes=changes)


def _verdict(
    runbook: Runbook, baseline: Fork | str, left: list[Step], held: set[str]
) -> tuple[bool | None, str]:
    unknown = "It is not known whether the rest is still safe."
    if isinstance(baseline, str):
        return None, f"{unknown} {baseline}"
    try:
        doubts = _play(runbook, baseline, left, held)
    except OutOfTime:
        return None, f"{unknown} There was no time to play it all."
    except Refused as refusal:
        return False, f"The rest is no longer safe. {refusal}"
    if doubts:
        return None, not_known(doubts, "the rest is still safe")
    return True, "The rest was played again, and is still safe."


def _states(runbook: Runbook, actual: Snapshot, now: float) -> Iterator[State]:
    yield from _wave_states(runbook, actual, now)
    for step in runbook.steps:
        if isinstance(step, MoveStep):
            yield _move_state(step, actual)
        elif isinstance(step, FixStep):
            yield _fix_state(runbook, step, actual)


def _wave_states(runbook: Runbook, actual: Snapshot, now: float) -> list[State]:
    """Only one wave is under way, though a steered one makes nodes of the others ineligible too."""
    waves = [step for step in runbook.steps if isinstance(step, WaveStep)]
    eligible = {node.id for node in runbook.nodes if node.eligible}
    states: list[State] = []
    is_returning = False
    for wave in waves:
        nodes = [node for id in wave.nodes if (node := actual.nodes.get(id))]
        drains = [node.last_drain or LastDrain(0) for node in nodes]
        marks = {drain.message for drain in drains}
        closed = [not node.eligible for node in nodes if node.id in eligible]
        if marks == {f"{runbook.mark}-patched"}:
            is_returning = any(closed) and now - max(d.started_at for d in drains) < _RETURNING
            states.append("done")
            continue
        # A wave that was stopped has been undone, and waits again.
        is_drained = runbook.mark in marks and (any(closed) or not closed)
        is_begun = bool(closed) and all(closed)
        is_next = set(states) <= {"done"}
        states.append("under way" if is_next and (is_drained or is_begun) else "waiting")
    if is_returning and "under way" not in states:
        states[states.count("done") - 1] = "under way"
    return states


def _move_state(move: MoveStep, actual: Snapshot) -> State:
    if _allocation(move, actual, move.source):
        return "waiting"
    if new := _allocation(move, actual, move.destination):
        is_up = new.status == "running" and (new.healthy or new.job_type != "service")
        return "done" if is_up else "off plan" if new.healthy is False else "under way"
    is_elsewhere = any(each.index == move.index for each in serving(actual, move.group))
    return "off plan" if is_elsewhere else "under way"


def _fix_state(runbook: Runbook, fix: FixStep, actual: Snapshot) -> State:
    assert runbook.goal
    job = actual.jobs.get(runbook.goal.job)
    if job is None or job.stopped:
        return "off plan"
    if fix.source and job.version == fix.version:
        return "waiting"
    if fix.source and job.source and job.source.text.strip() != fix.source.text.strip():
        return "off plan"
    if not all(node and node.eligible for node in map(actual.nodes.get, fix.opens)):
        return "waiting"
    started = [a for a in placed(actual, job.key, job.version) if a.status != "pending"]
    return "done" if len(started) >= runbook.goal.placed else "under way"


def _is_ours(runbook: Runbook, node: Node) -> bool:
    return node.last_drain is not None and node.last_drain.message.startswith(runbook.mark)


def _allocation(move: MoveStep, snapshot: Snapshot, node_id: str) -> Allocation | None:
    own = serving(snapshot, move.group)
    return next((a for a in own if (a.index, a.node_id) == (move.index, node_id)), None)


def _held(runbook: Runbook, actual: Snapshot, states: list[State]) -> set[str]:
    """The nodes that the script may have made ineligible at this point.

    It closes a step's own nodes first, so no rival is taken for its work until those are closed.
    """
    found: set[str] = set()
    for step, state in zip(runbook.steps, states, strict=True):
        if isinstance(step, WaveStep) and state == "under way":
            found |= {*step.nodes, *(id for move in step.moves for id in move.rivals)}
        elif isinstance(step, MoveStep):
            source = actual.nodes.get(step.source)
            if source and not source.eligible:
                found |= {step.source, *step.rivals}
            if state != "done":
                break
    return found


def _changes(
    runbook: Runbook, actual: Snapshot, held: set[str], *, is_submitted: bool
) -> Iterator[str]:
    """What the script's `check` would find."""
    if runbook.kind == "fix" and is_submitted:
        return
    patching = {id for s in runbook.steps if isinstance(s, WaveStep) for id in s.nodes} & held
    for planned in runbook.nodes:
        node = actual.nodes.get(planned.id)
        state = node.state if node else "gone"
        allowed = {"ready" if planned.eligible else "ineligible"}
        allowed |= {"ineligible"} if planned.id in held else set()
        is_ours = node and _is_ours(runbook, node)
        if state not in allowed and not (
            is_ours and (planned.id in patching or state == "draining")
        ):
            yield f"{planned.label} is {state}"
    submitted = {group.key[0]: group.submitted_at for group in runbook.groups}
    for key, at in submitted.items():
        job = actual.jobs.get(key)
        if job is None or job.stopped:
            yield f"{job_name(key)} is stopped"
        elif abs(job.submitted_at - at) > _SAME_MOMENT:
            yield f"{job_name(key)} has changed"
    for key, job in actual.jobs.items() if runbook.kind == "waves" else ():
        if not (job.is_batch or job.stopped or key in submitted):
            yield f"{job_name(key)} is new"


def _play(runbook: Runbook, baseline: Fork, left: list[Step], held: set[str]) -> list[str]:
    """Return what is not known. Raises Refused, saying what would go wrong."""
    fork, before = baseline.branch(), baseline.snapshot
    eligible = {node.id for node in runbook.nodes if node.eligible}
    patching = {id for step in left[:1] if isinstance(step, WaveStep) for id in step.nodes}
    closed = (n for id in held & eligible - patching if (n := before.nodes.get(id)) and not n.drain)
    fork.apply(Change.of(*(replace(node, eligible=True) for node in closed)))
    if runbook.kind == "waves":
        return _play_waves(runbook, fork, [step for step in left if isinstance(step, WaveStep)])
    for step in left:
        if isinstance(step, MoveStep):
            _play_move(fork, step)
        elif isinstance(step, FixStep):
            _play_fix(runbook, fork, step)
    fork.finish(promote=[runbook.goal.job] if runbook.goal else ())
    if short := shortfalls(before, fork):
        raise Refused(f"It would strand {listing([group_name(*k) for k in short], limit=3)}.")
    if (goal := runbook.goal) and (has := len(placed(fork.snapshot, goal.job))) < goal.placed:
        raise Refused(f"{job_name(goal.job)} would have {has:,}, not {goal.placed:,}.")
    return fork.not_known


def _play_move(fork: Fork, move: MoveStep) -> None:
    if leaving := _allocation(move, fork.snapshot, move.source):
        fork.apply(moving.Step(leaving, move.destination).change(fork.snapshot, fork.now))
    elif not _allocation(move, fork.snapshot, move.destination):
        raise Refused(f"{move.name} is neither where it was nor where it should go.")


def _play_fix(runbook: Runbook, fork: Fork, fix: FixStep) -> None:
    assert runbook.goal
    state = _fix_state(runbook, fix, fork.snapshot)
    if state == "off plan":
        raise Refused(f"{job_name(runbook.goal.job)} has been changed in another way.")
    fork.apply(Change.of(*(replace(fork.snapshot.node(id), eligible=True) for id in fix.opens)))
    if fix.source and state == "waiting":
        edited = replace(read_job(fix.source).job, namespace=runbook.goal.job.namespace)
        fork.apply(submission(fork, edited))


def _play_waves(runbook: Runbook, state: Fork, waves: Sequence[WaveStep]) -> list[str]:
    limits, doubts = Limits(state.snapshot, Maintenance()), list(state.not_known)
    limits.stated = dict(runbook.minimums)
    eligible = {node.id for node in runbook.nodes if node.eligible}
    state.run()
    for wave in waves:
        present = (node for id in wave.nodes if (node := state.snapshot.nodes.get(id)))
        # One that is being patched may be down, and is expected back.
        nodes = [
            replace(
                n, eligible=n.id in eligible, status="ready" if _is_ours(runbook, n) else n.status
            )
            for n in present
        ]
        state.apply(Change.of(*(replace(node, eligible=False) for node in nodes)))
        for move in wave.moves:
            if not move.evicts and _allocation(move, state.snapshot, move.source):
                _play_move(state, move)
        state.run()
        played = play_wave(state, nodes, limits)
        for key, harm in played.harms.items():
            if key not in wave.forced and harm.cause != "batch":  # the script lets that finish
                where = (
                    f"In wave {runbook.steps.index(wave) + 1}, {group_name(*key)} has an outage."
                )
                raise Refused(sentences(where, played.explanation(key, limits)))
        state, doubts = played.returned, doubts + played.not_known
    return list(dict.fromkeys(doubts))
