"""Explaining a job that another scheduler places: our verdict on the nodes, beside its own."""

from typing import NamedTuple

from msgspec.structs import replace

from schedweb.domain.job import Job, JobKey
from schedweb.domain.queue import Waiting
from schedweb.domain.verdict import Refusal, Verdict
from schedweb.engine.evaluation.decision import Decision
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.record.entries import GroupRecord, Shortfall, ShortfallCause, Updates
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.engine.state.status import Counts, group_counts

GRACE_SECONDS = 10  # for Nomad to use new room. It leaves no trace of a retry that fails

_HALTS: dict[str, ShortfallCause] = {"failed": "deployment-failed", "paused": "deployment-paused"}


class Observation(NamedTuple):
    decision: Decision  # it places nothing, and changes only whether the job waits
    room: int  # for how many allocations that have not been placed


def observe(
    snapshot: Snapshot,
    key: JobKey,
    now: float,
    evaluation_id: str = "",
    verdict: Verdict | None = None,
    *,
    is_dead: bool = False,
) -> Observation:
    """`verdict` is None if Nomad's summary showed the job whole, or the cluster is no mirror."""
    job, earlier = snapshot.jobs.get(key), snapshot.waiting.get(key)
    tried = snapshot
    if earlier and earlier.refusal:
        tried = snapshot.apply(Change.of(replace(earlier, refusal=None)))
    ours = evaluate(tried, key, now, evaluation_id)
    if halt := _halt(snapshot, ours):
        tried = tried.apply(Change.of(replace(snapshot.deployments[key], status="running")))
        ours = evaluate(tried, key, now, evaluation_id)
    room = {group.name: len(group.choices) for group in ours.record.groups}

    decision, refusal = ours, _refusal(job, verdict, room, earlier, now) if job else None
    # Nomad keeps a halted job's evaluation blocked. Our own scheduler does not even try it.
    is_parked = not is_dead and (not halt or snapshot.policy.predicts_nomad)
    waiting = ours.change.waiting.get(key) if is_parked else None
    if job and refusal:
        entry = earlier or Waiting(key, job.priority, now, now, evaluation_id, (), (), attempts=0)
        waiting = replace(waiting or entry, refusal=refusal)
        if refusal.grace_until is None:
            decision = evaluate(tried.apply(Change.of(waiting)), key, now, evaluation_id)
            waiting = decision.change.waiting.get(key) or waiting

    if waiting and verdict and verdict.since:
        waiting = replace(waiting, since=min(waiting.since, verdict.since))

    if job and not job.stopped:
        counts = group_counts(snapshot, job)
        for group in (group for group in decision.record.groups if group.name in counts):
            facts = _Facts(counts[group.name], room.get(group.name, 0), halt, refusal, is_dead)
            _take_as_it_is(snapshot, job, group, facts, verdict)
    decision.record.caveats = [c for c in decision.record.caveats if c.kind != "warning"]
    change = Change(waiting={key: waiting})
    unapplied = Decision(key, change, decision.record, evaluation_id, [])
    return Observation(unapplied, len(ours.placements))


class _Facts(NamedTuple):
    counts: Counts
    room: int
    halt: ShortfallCause | None
    refusal: Refusal | None
    is_dead: bool


def _halt(snapshot: Snapshot, decision: Decision) -> ShortfallCause | None:
    """A job that lacks room fails its deployment at the progress deadline, and is no less short."""
    deployment, record = snapshot.deployments.get(decision.job), decision.record
    if not deployment or deployment.version != record.version:
        return None
    is_short = any(group.placed < group.wanted for group in record.groups)
    return _HALTS.get(deployment.status) if is_short else None


def _refusal(
    job: Job, verdict: Verdict | None, room: dict[str, int], earlier: Waiting | None, now: float
) -> Refusal | None:
    if verdict is None:
        return None
    reasons = {name: reason for name, reason in verdict.reasons.items() if room.get(name)}
    before = earlier.refusal if earlier else None
    if not reasons:
        return None
    if before and before.grace_until is None and before.fingerprint == job.fingerprint:
        return replace(before, reasons=reasons)  # neither a retry nor a failed deployment ends it
    if verdict.is_pending or not verdict.stands:
        return None
    # If we too found no room last time, the room is new.
    until = before.grace_until if before else now + GRACE_SECONDS if earlier else None
    return Refusal(job.fingerprint, reasons, until if until and until > now else None)


def _take_as_it_is(
    snapshot: Snapshot, job: Job, group: GroupRecord, facts: _Facts, verdict: Verdict | None
) -> None:
    """Make the group's record say what is placed, and not what we would place."""
    is_mirror, said = snapshot.policy.predicts_nomad, verdict or Verdict(is_pending=True)
    placed = min(group.placed, facts.counts.placed)
    if job.finished:
        placed = facts.counts.placed
    if job.is_system and said.stands and not (said.is_pending or facts.room or group.unplaced):
        group.wanted += said.queued.get(group.name, 0)  # nodes that suit it by Nomad's rules alone
    if placed >= group.wanted and group.failure is None and not facts.room:
        return
    cause = _cause(snapshot, job, group, facts, said, is_whole=placed >= group.wanted)
    if cause is None or not (is_mirror or facts.halt or cause == "pending"):
        return
    reason = said.reasons.get(group.name, "")
    group.shortfall = Shortfall(cause, facts.room, reason, said.evaluation_id if reason else "")
    group.placed, group.choices, group.evictions = placed, [], []
    if cause == "disagreement":
        group.no_eviction = None  # we cannot tell what would help
    if group.failure is None:
        group.updates, group.outdated = Updates(), 0
        group.unplaced = max(group.wanted - placed, 0)


def _cause(
    snapshot: Snapshot,
    job: Job,
    group: GroupRecord,
    facts: _Facts,
    verdict: Verdict,
    *,
    is_whole: bool,
) -> ShortfallCause | None:
    counts, refusal = facts.counts, facts.refusal
    is_refused = refusal is not None and group.name in refusal.reasons
    if refusal and is_refused and refusal.grace_until is None:
        return "disagreement"
    if facts.halt:
        return facts.halt
    is_expected = verdict.is_pending or is_refused or is_whole
    if facts.room and is_expected and not facts.is_dead:
        return "pending"
    if counts.unknown:
        return "unknown"
    if group.failure is not None:
        return "no-node"
    if counts.failed or counts.exited:
        return "failed"
    if counts.evicted:
        return "evicted"
    deployment = snapshot.deployments.get(job.key)
    progress = deployment.groups.get(group.name) if deployment and deployment.active else None
    return None if progress and not facts.room else "not-replaced"  # a rollout adds the rest later
