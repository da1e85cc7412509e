"""Why a job is in trouble, in a sentence or two."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from schedweb.control import clock
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.selectors.conditions import Standing
from schedweb.control.snapshots import snapshot_of
from schedweb.control.store.history import load_records
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.queue import Waiting
from schedweb.engine.snapshot import Snapshot
from schedweb.explain.headline import headline
from schedweb.explain.waiting import wakes_on
from schedweb.explain.words import count, duration, sentence, sentences


class Wait(NamedTuple):
    why: str
    wakes_on: str


def causes(cluster: Cluster, troubled: Sequence[Standing]) -> list[tuple[Standing, str]]:
    """Each job with its cause. More jobs cost no more queries."""
    snapshot = snapshot_of(cluster)
    summaries = shortfalls(cluster, [each.job.key for each in troubled])
    return [
        (each, sentences(*_setbacks(snapshot, each), summaries.get(each.job.key, "")))
        for each in troubled
    ]


def shortfalls(cluster: Cluster, keys: Collection[JobKey]) -> dict[JobKey, str]:
    """The headline of each job's or reservation's last decision, if that fell short."""
    newest_first = (F("decided_at").desc(), F("modify_index").desc(), F("pk").desc())
    place = Window(RowNumber(), partition_by=["namespace", "job_id"], order_by=newest_first)
    decided = Evaluation.objects.filter(
        cluster=cluster, job_id__in=[key.id for key in keys], decided_at__isnull=False
    )
    latest = decided.annotate(place=place).filter(place=1)
    # In a mirror, what would fit is still short until Nomad has placed it.
    short = [r for r in latest if not r.fits or (cluster.is_mirror and r.placed < r.wanted)]
    records = load_records(cluster.pk, [row.evaluation_id for row in short])
    headlines = {id: headline(record) for id, record in records}
    return {row.key: row.cause or headlines.get(row.evaluation_id) or row.summary for row in short}


def waits(cluster: Cluster, parked: Sequence[Waiting]) -> dict[JobKey, Wait]:
    """What each one's last attempt lacked, and so what would wake it."""
    attempts = {each.evaluation_id: each for each in parked}
    return {
        attempts[id].job: Wait(headline(record), wakes_on(attempts[id], record))
        for id, record in load_records(cluster.pk, list(attempts))
    }


def _setbacks(snapshot: Snapshot, standing: Standing) -> Iterator[str]:
    """What befell it, which no decision of its own tells."""
    job, deployment = standing.job, standing.summary.deployment
    if job.gang_state == "failed":
        yield "Its gang timed out before all of it fitted."
    if deployment and deployment.version == job.version and deployment.status == "failed":
        yield sentence(f"its deployment failed: {deployment.reason or 'no reason was given'}")
    owed = [a for a in snapshot.allocations_of(job.key).values() if not a.next_id and not a.retired]
    if evicted := sum(a.desired == "evict" for a in owed):
        yield f"{_were(evicted)} evicted by work of higher priority."
    if lost := sum(a.status == "lost" for a in owed):
        yield f"{_were(lost)} lost with {'its node' if lost == 1 else 'their nodes'}."
    if exited := sum(a.has_exited for a in owed):
        yield f"{count(exited, 'allocation')} exited. Evaluate the job to cover every node again."
    if failed := [a for a in owed if a.status == "failed" and a.desired == "run"]:
        yield f"{count(len(failed), 'allocation')} failed{_next_try(failed, standing)}."


def _were(number: int) -> str:
    return f"{count(number, 'allocation')} {'was' if number == 1 else 'were'}"


def _next_try(failed: list[Allocation], standing: Standing) -> str:
    due = min((a.reschedule_at for a in failed if a.reschedule_at is not None), default=None)
    if due is not None and due > clock.now():
        return f"; the next try is in {duration(due - clock.now())}"
    is_coming = due is not None or standing.summary.waiting or standing.summary.evaluating
    return "" if is_coming else ", and will not be rescheduled"
