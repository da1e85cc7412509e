"""Explaining the work that another scheduler left short, without placing any of it."""

import uuid
from collections.abc import Collection, Iterable, Mapping

from django.db.models import Max

from schedweb.control import clock
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.write.transaction import PackedDecision, Write
from schedweb.domain.job import JobKey
from schedweb.domain.queue import SWEEP_INTERVAL, Trigger
from schedweb.domain.verdict import Verdict
from schedweb.engine import Snapshot, observe


def explain(
    cluster: Cluster | None,
    snapshot: Snapshot,
    finished: Collection[JobKey] = (),
    *,
    verdicts: Mapping[JobKey, Verdict] | None = None,
    unchanged: Collection[JobKey] = (),
    incomplete: Collection[JobKey] = (),
) -> list[PackedDecision]:
    """An explanation for each job that is short, or was, unless the stored one still stands.

    A job that is `unchanged` cannot have become short. One that is `incomplete` gets no
    explanation, since it would look short of the allocations that could not be read.
    """
    latest, now, verdicts = _latest_evaluations(cluster), clock.now(), verdicts or {}
    explanations = []
    for key in snapshot.jobs | snapshot.waiting:
        last, verdict = latest.get(key), verdicts.get(key)
        was_short = key in snapshot.waiting or (
            last is not None and (last.placed < last.wanted or not last.fits)
        )
        is_over = key in finished and not _has_failures(snapshot, key)
        if key in incomplete or (not (was_short or verdict) and (is_over or key in unchanged)):
            continue
        id = str(uuid.uuid4())
        decision, room = observe(snapshot, key, now, id, verdict, is_dead=key in finished)
        if was_short or room or not decision.record.fits:
            if key.is_reservation and key.id in snapshot.reservations:
                decision.change.put(
                    snapshot.reservations[key.id]
                )  # for its row to take the message
            explanation = PackedDecision.of(decision)
            if not last or not _still_stands(last, explanation, snapshot):
                explanations.append(explanation)
    return explanations


def _has_failures(snapshot: Snapshot, key: JobKey) -> bool:
    """Whether a job that Nomad calls dead was neither stopped nor ran to its end."""
    job, own = snapshot.job(key), snapshot.allocations_of(key).values()
    has_failed = any(each.is_current and each.status != "complete" for each in own)
    return not job.stopped and (has_failed or not job.is_batch)


def _latest_evaluations(cluster: Cluster | None) -> dict[JobKey, Evaluation]:
    decided = Evaluation.objects.filter(cluster=cluster, status="complete")
    newest = decided.values("namespace", "job_id").annotate(newest=Max("pk")).values("newest")
    return {evaluation.key: evaluation for evaluation in decided.filter(pk__in=newest)}


def _still_stands(last: Evaluation, explanation: PackedDecision, snapshot: Snapshot) -> bool:
    """A busy cluster changes at every refresh, and the same words need not be stored each time."""
    key, record = explanation.decision.job, explanation.decision.record
    before, after = snapshot.waiting.get(key), explanation.decision.change.waiting[key]
    return (
        (last.summary, last.version, last.fits)
        == (explanation.summary, record.version, record.fits)
        and (before is None) == (after is None)
        and (before and (before.refusal, before.since)) == (after and (after.refusal, after.since))
        and record.decided_at - last.created_at < SWEEP_INTERVAL
    )


def store_explanations(write: Write, explanations: Iterable[PackedDecision], trigger: str) -> None:
    for explanation in explanations:
        decision = explanation.decision
        cause = Trigger(decision.job, trigger, decision.record.priority)
        evaluation = write.open_evaluations.add(cause, write.snapshot, decision.evaluation_id)
        write.apply(decision.change, None if decision.record.fits else decision)
        write.conclude(evaluation, explanation)
