"""A runbook for maintenance waves.

Nomad scores only a few nodes, so its drains place work differently from ours. The plan is played
again with other placements, and every wave up to the last that they spoil is steered move by move.
"""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
from msgspec.structs import replace

from schedweb.advice.fork import Fork
from schedweb.advice.outages import GroupKey
from schedweb.advice.runbooks.runbook import (
    MoveStep,
    PlannedGroup,
    Runbook,
    WaveStep,
    load_of,
    planned_groups,
    planned_nodes,
    steering_note,
)
from schedweb.advice.waves.limits import Limits, drain_minimum, running, services_among
from schedweb.advice.waves.plan import WavePlan
from schedweb.advice.waves.play import PlayedWave, play_wave
from schedweb.advice.waves.question import Maintenance
from schedweb.advice.what_if.effects import group_effects
from schedweb.domain.errors import Refused
from schedweb.domain.queue import Trigger
from schedweb.engine import Change, OutOfTime, Snapshot, queries
from schedweb.explain.words import count

REPLAYS = 48
REPLAYED_MOVES = 3000  # in all, so that a larger plan is played again fewer times


class _ShuffledFork(Fork):
    """Decides about jobs in a random order, as Nomad's workers do when they run side by side."""

    def __init__(self, snapshot: Snapshot, now: float, deadline: float | None, chance: Random):
        super().__init__(snapshot, now, deadline)
        self._chance = chance

    def branch(self) -> Fork:
        return _ShuffledFork(self.snapshot, self.now, self.deadline, self._chance)

    def _enqueue(self, trigger: Trigger) -> None:
        super()._enqueue(replace(trigger, priority=self._chance.randrange(100)))


def waves_runbook(
    baseline: Fork, question: Maintenance, plan: WavePlan, played: Sequence[PlayedWave]
) -> Runbook:
    """`played` are the waves that `plan_waves` kept. Raises Refused if there is none."""
    if not played:
        raise Refused(f"There is nothing to run. {plan.summary}")
    snapshot, limits = baseline.snapshot, Limits(baseline.snapshot, question)
    replays = min(REPLAYED_MOVES // max(sum(len(each.leaving) for each in played), 1), REPLAYS)
    replays *= plan.complete  # or the time is used up
    try:
        steered = _waves_to_steer(baseline, played, limits, replays)
    except OutOfTime:
        steered = len(played)
    steps = tuple(_step(each, is_steered=at < steered) for at, each in enumerate(played))

    lasting = (key for key, job in snapshot.jobs.items() if job.type in ("service", "system"))
    groups = tuple(_expected(each, played, limits) for each in planned_groups(snapshot, lasting))
    moves = [move for step in steps for move in step.moves]
    return Runbook(
        kind="waves",
        title=f"Patch {count(plan.node_count, 'node')} in {count(len(steps), 'wave')}",
        summary=plan.summary,
        notes=tuple(filter(None, (_about_steering(steered, replays), steering_note(moves)))),
        steps=steps,
        nodes=planned_nodes(snapshot),
        groups=groups,
        minimums=tuple(sorted(limits.stated.items())),
    )


def _expected(group: PlannedGroup, played: Sequence[PlayedWave], limits: Limits) -> PlannedGroup:
    key = group.key
    after_outages = (running(each.returned.snapshot, key) for each in played if key in each.harms)
    is_guarded = limits.stated.get(key, 0) > drain_minimum(played[0].before, key)
    least = min([group.least, *after_outages])
    return replace(group, least=least, guarded=limits.stated[key] if is_guarded else 0)


def _waves_to_steer(baseline: Fork, played: Sequence[PlayedWave], limits: Limits, n: int) -> int:
    steered = seed = 0
    while seed < n and steered < len(played):
        state = _placing_otherwise(played[steered - 1].returned if steered else baseline, seed)
        seed += 1
        for at, wave in enumerate(played[steered:], steered):
            again = play_wave(state, wave.nodes, limits)
            if again.worse_than([wave]) or _fails_a_guard(again, wave, limits):
                steered, seed = at + 1, 0
                break
            state = again.returned
    return steered


def _fails_a_guard(again: PlayedWave, planned: PlayedWave, limits: Limits) -> bool:
    """Whether the script would stop: at a drain that stalls, or that could pass a minimum."""
    before, forced = again.before, _forced(planned)
    return bool(_forced(again) - forced) or any(
        running(before, key) - leaving < limits.stated.get(key, 0) > drain_minimum(before, key)
        for key, leaving in services_among(again.leaving).items()
        if key not in forced
    )


def _forced(played: PlayedWave) -> set[GroupKey]:
    overdue = {(a.job, a.group) for a in played.leaving if a.id in played.drained.overdue}
    return played.harms.keys() | overdue


def _placing_otherwise(start: Fork, seed: int) -> Fork:
    """One in four spreads work out, which leaves the smallest holes. The rest place at random."""
    snapshot = start.snapshot
    change = Change.of(*(replace(pool, strategy=None) for pool in snapshot.pools.values()))
    change.policy = replace(snapshot.policy, strategy="random" if seed % 4 else "spread", seed=seed)
    return _ShuffledFork(snapshot.apply(change), start.now, start.deadline, Random(seed))


def _step(played: PlayedWave, *, is_steered: bool) -> WaveStep:
    return WaveStep(
        nodes=tuple(node.id for node in sorted(played.nodes, key=lambda node: node.name)),
        moves=tuple(_moves(played)) if is_steered else (),
        forced=tuple(sorted(_forced(played))),
        lasting=tuple(key for key, harm in played.harms.items() if harm.lasting),
    )


def _moves(played: PlayedWave) -> Iterator[MoveStep]:
    before, after = played.before, played.drained.snapshot
    own, history = {node.id for node in played.nodes}, played.drained.history
    order = {id: at for at, id in enumerate(history)}
    evicting = {a.node_id for a in history.values() if a.desired == "evict"}
    pairs = [pair for each in group_effects(before, played.drained) for pair in each.replaced]
    for old, new in sorted(pairs, key=lambda pair: order[pair[1].id]):
        job = before.job(old.job)
        if old.node_id in own and old.job_type == "service" and (group := job.group(old.group)):
            to, rows = new.node_id, np.flatnonzero(queries.suitable_nodes(before, job, group))
            rivals = tuple(sorted({before.nodes[row].id for row in rows.tolist()} - own - {to}))
            beside = max(load_of(before, to), load_of(after, to) - 1)
            if to in evicting:
                beside = load_of(before, to) + load_of(after, to)
            key = old.job, old.group
            yield MoveStep(key, old.index, old.node_id, to, rivals, beside, to in evicting)


def _about_steering(steered: int, replays: int) -> str:
    if not replays:
        return (
            "Nomad chooses where drained work goes. The plan is too large to try with other"
            " choices, so where room is short a wave may find none, and stop the script."
        )
    if not steered:
        tried = count(replays, "other way")
        return f"Nomad chooses where drained work goes. The plan also held with {tried} to choose."
    which = "wave 1" if steered == 1 else f"waves 1 to {steered:,}"
    return (
        "Room may be too short to let Nomad choose where drained work goes, so in"
        f" {which} each allocation is first moved to its planned node."
    )
