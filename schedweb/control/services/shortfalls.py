"""Explaining the work that another scheduler left short, without placing any of it."""

import uuid
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from django.db.models import Max
from msgspec import structs

from schedweb.control import clock
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.write.transaction import PackedDecision, Write
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import JobKey
from schedweb.domain.queue import SWEEP_INTERVAL, Trigger
from schedweb.engine.evaluation.decision import Decision
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.explain.words import count

_HALTED = {
    "failed": "Its deployment has failed, so no more is placed until a new version is run.",
    "paused": "Its deployment is paused, so no more is placed until that is resumed.",
}


@dataclass(frozen=True, slots=True)
class Explanation:
    packed_decision: PackedDecision  # of a decision that changes nothing but whether the job waits
    would_place: int


def explain(
    cluster: Cluster | None,
    snapshot: Snapshot,
    finished: Collection[JobKey] = (),
    *,
    unchanged: Collection[JobKey] = (),
    incomplete: Collection[JobKey] = (),
) -> list[Explanation]:
    """An explanation for each job that is short, or was, unless the stored one still stands.

    A job that is `finished` or `unchanged` cannot have become short. One that is `incomplete`
    gets no explanation, since it would look short of the allocations that could not be read.
    """
    latest, now = _latest_evaluations(cluster), clock.now()
    explanations = []
    for key in snapshot.jobs | snapshot.waiting:
        last = latest.get(key)
        was_short = key in snapshot.waiting or (last is not None and last.placed < last.wanted)
        if key in incomplete or (not was_short and (key in finished or key in unchanged)):
            continue
        decision = evaluate(snapshot, key, now, str(uuid.uuid4()))
        halt = _halt(snapshot, decision)
        if halt:
            resumed = snapshot.apply(Change.of(structs.replace(halt, status="running")))
            decision = evaluate(resumed, key, now, decision.evaluation_id)
        if was_short or decision.placements or not decision.record.fits:
            explanation = _unapplied(decision, snapshot, halt, is_finished=key in finished)
            if not last or not _still_stands(last, explanation, snapshot):
                explanations.append(explanation)
    return explanations


def _halt(snapshot: Snapshot, decision: Decision) -> Deployment | None:
    """The failed or paused deployment that keeps a short job from even trying.

    A job that lacks room fails its deployment at the progress deadline, and is no less short.
    """
    deployment, record = snapshot.deployments.get(decision.job), decision.record
    if not deployment or deployment.version != record.version:
        return None
    is_untried = record.fits and any(group.placed < group.wanted for group in record.groups)
    return deployment if is_untried and deployment.status in _HALTED else None


def _latest_evaluations(cluster: Cluster | None) -> dict[JobKey, Evaluation]:
    decided = Evaluation.objects.filter(cluster=cluster, status="complete")
    newest = decided.values("namespace", "job_id").annotate(newest=Max("pk")).values("newest")
    return {evaluation.key: evaluation for evaluation in decided.filter(pk__in=newest)}


def _unapplied(
    decision: Decision, snapshot: Snapshot, halt: Deployment | None, *, is_finished: bool
) -> Explanation:
    key, would_place = decision.job, len(decision.placements)
    # Nomad keeps a halted job's evaluation blocked. Our own scheduler does not even try it.
    is_parked = not is_finished and (not halt or snapshot.policy.mode == "mirror")
    waiting = decision.change.waiting.get(key) if is_parked else None
    change = Change(waiting={key: waiting})
    if key.is_reservation and key.id in snapshot.reservations:
        change.put(snapshot.reservations[key.id])  # as it is, for its row to take the message
    packed_decision = PackedDecision.of(replace(decision, change=change, placements=[]))
    if would_place:
        lead = f"Not placed yet, though there is room: {count(would_place, 'allocation')}."
        packed_decision = replace(
            packed_decision, summary=f"{lead} The plan would be {packed_decision.summary}"
        )
    if halt:
        packed_decision = replace(
            packed_decision, summary=f"{packed_decision.summary} {_HALTED[halt.status]}"
        )
    return Explanation(packed_decision, would_place)


def _still_stands(last: Evaluation, explanation: Explanation, snapshot: Snapshot) -> bool:
    """A busy cluster changes at every refresh, and the same words need not be stored each time."""
    decision = explanation.packed_decision.decision
    record, waits = decision.record, decision.change.waiting[decision.job] is not None
    return (
        (last.summary, last.version) == (explanation.packed_decision.summary, record.version)
        and waits == (decision.job in snapshot.waiting)
        and record.decided_at - last.created_at < SWEEP_INTERVAL
    )


def store_explanations(write: Write, explanations: Iterable[Explanation], trigger: str) -> None:
    for explanation in explanations:
        decision = explanation.packed_decision.decision
        cause = Trigger(decision.job, trigger, decision.record.priority)
        evaluation = write.open_evaluations.add(cause, write.snapshot, decision.evaluation_id)
        write.apply(decision.change, None if explanation.would_place else decision)
        write.conclude(evaluation, explanation.packed_decision)
        evaluation.placed = max(evaluation.placed - explanation.would_place, 0)
