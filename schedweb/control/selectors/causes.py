"""Why a job is in trouble, in a sentence or two, and since when."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from django.db.models import Exists, F, Min, OuterRef, Q

from schedweb.control.models import Cluster, Deployment, Evaluation
from schedweb.control.selectors.incarnations import current_evaluations
from schedweb.control.selectors.job_health import JobHealth, job_health_of
from schedweb.control.selectors.journal import evaluations_by_then
from schedweb.control.selectors.rollouts import promotable_groups
from schedweb.control.selectors.shortfalls import (
    Shortfall,
    records_after_promotion,
    records_of_today,
    shortfalls,
)
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.units import Units
from schedweb.engine import Snapshot
from schedweb.explain.headline import headline
from schedweb.explain.words import count, duration, sentence, sentences


class Trouble(NamedTuple):
    health: JobHealth
    cause: str
    since: float
    as_of: float | None  # when the shortfall in `cause` was found, unless it is today's


def causes(cluster: Cluster, troubled: Sequence[JobHealth]) -> list[Trouble]:
    """Each job with its cause. More jobs cost no more queries."""
    return _troubles(cluster, troubled, _start_times(cluster, snapshot_of(cluster), troubled))


def latest_troubles(cluster: Cluster, troubled: Sequence[JobHealth], most: int) -> list[Trouble]:
    """Those whose trouble began last. Within a minute, they keep the order that they came in."""
    starts = _start_times(cluster, snapshot_of(cluster), troubled)
    latest = sorted(troubled, key=lambda each: -(starts[each.job.key] // 60))
    return _troubles(cluster, latest[:most], starts)


def _troubles(
    cluster: Cluster, troubled: Sequence[JobHealth], starts: Mapping[JobKey, float]
) -> list[Trouble]:
    snapshot = snapshot_of(cluster)
    lacking = shortfalls(cluster, [each.job.key for each in troubled])
    troubles = []
    for each in troubled:
        shortfall = lacking.get(each.job.key, Shortfall())
        cause = sentences(
            *_failure_sentences(snapshot, each, cluster.now),
            shortfall.headline,
            _stalled_rollout(snapshot, each),
        )
        troubles.append(Trouble(each, cause, starts[each.job.key], shortfall.as_of))
    return troubles


def promotion_warnings(cluster: Cluster, jobs: Iterable[JobHealth]) -> dict[JobKey, str]:
    """A warning for each healthy rollout that would find no room after its promotion."""
    deploying = (each.job.key for each in jobs if each.condition == "deploying")
    warnings = {}
    for key, record in records_after_promotion(cluster, deploying).items():
        unplaced = count(sum(group.unplaced for group in record.groups), "allocation")
        warnings[key] = (
            f"After promotion, {unplaced} would find no node. {headline(record, Units.PAGE)}"
        )
    return warnings


def rollout_obstacle(cluster: Cluster, evaluation: Evaluation) -> str:
    """What keeps the rollout that an evaluation was a step of from finishing today, or ""."""
    deployment = snapshot_of(cluster).deployments.get(evaluation.key)
    if not deployment or not deployment.active or deployment.id != evaluation.deployment_id:
        return ""
    health = job_health_of(cluster, evaluation.key)
    if not evaluation.fits:  # it gives the cause itself
        return _stalled_rollout(snapshot_of(cluster), health)
    if today := health.summary.waiting and records_of_today(cluster, [evaluation.key]):
        return sentences(
            headline(today[evaluation.key], Units.PAGE),
            _stalled_rollout(snapshot_of(cluster), health),
        )
    return promotion_warnings(cluster, [health]).get(evaluation.key, "")


def _start_times(
    cluster: Cluster, snapshot: Snapshot, troubled: Sequence[JobHealth]
) -> dict[JobKey, float]:
    """When each one's trouble began: the earliest of the things that are still wrong with it."""
    rollouts = (each.summary.rollout for each in troubled)
    halted = [each.id for each in rollouts if each and each.status in ("failed", "paused")]
    rows = Deployment.objects.filter(cluster=cluster, deployment_id__in=halted).defer("data")
    halted_at = {row.key: row.modified_at for row in rows if row.modified_at <= cluster.now}
    starts = {}
    for each in troubled:
        key, waiting = each.job.key, each.summary.waiting
        ended = (a for a in _unreplaced(snapshot, key) if not _has_finished(a))
        gaps = (a.evicted_at or a.ended_at for a in ended)
        times = [*gaps, halted_at.get(key), waiting.since if waiting else None]
        if known := [time for time in times if time is not None]:
            starts[key] = min(known)
    undated = {each.job.key: each.job for each in troubled if each.job.key not in starts}
    recorded = _first_short_decisions(cluster, list(undated))
    return starts | {key: recorded.get(key, job.submitted_at) for key, job in undated.items()}


def _first_short_decisions(cluster: Cluster, keys: Sequence[JobKey]) -> dict[JobKey, float]:
    """The time of each job's first decision after the last that placed all of it."""
    decided = evaluations_by_then(cluster).filter(decided_at__isnull=False)
    whole_later = decided.filter(
        Q(namespace=OuterRef("namespace"), job_id=OuterRef("job_id")),
        Q(modify_index__gte=OuterRef("modify_index"), fits=True, placed__gte=F("wanted")),
        wanted__gt=0,
    )
    own = current_evaluations(decided.filter(job_id__in=[key.id for key in keys]))
    firsts = own.exclude(Exists(whole_later)).values_list("namespace", "job_id")
    return {JobKey(*key): at for *key, at in firsts.annotate(at=Min("decided_at"))}


def _unreplaced(snapshot: Snapshot, key: JobKey) -> list[Allocation]:
    """The job's allocations that have ended and have no replacement."""
    own = snapshot.allocations_of(key).values()
    return [a for a in own if a.is_current and not a.live]


def _has_finished(allocation: Allocation) -> bool:
    is_batch = allocation.job_type in ("batch", "sysbatch")
    return is_batch and (allocation.desired, allocation.status) == ("run", "complete")


def _failure_sentences(snapshot: Snapshot, health: JobHealth, now: float) -> Iterator[str]:
    """Evictions, losses and failures, which the job's own decisions do not record."""
    job, rollout = health.job, health.summary.rollout
    if job.gang_state == "failed":
        yield "Its gang timed out before all of it fitted."
    if rollout and rollout.status == "failed":
        yield sentence(f"its deployment failed: {rollout.reason or 'no reason was given'}")
    if rollout and rollout.status == "paused":
        yield "Its deployment is paused, and adds nothing until it is resumed."
    unreplaced = _unreplaced(snapshot, job.key)
    if evicted := sum(a.desired == "evict" for a in unreplaced):
        yield f"{_were(evicted)} evicted by work of higher priority."
    if drained := sum(a.is_drained_batch for a in unreplaced):
        yield f"{_were(drained)} stopped by a drain, and will run again only in a new version."
    if lost := sum(a.status == "lost" and not a.is_drained_batch for a in unreplaced):
        yield f"{_were(lost)} lost with {'its node' if lost == 1 else 'their nodes'}."
    if silent := sum(counts.unknown for counts in health.summary.groups.values()):
        yield f"{count(silent, 'allocation')} may still run on a node that has fallen silent."
    if exited := [a for a in unreplaced if a.has_exited]:
        yield f"{count(len(exited), 'allocation')} exited{_countdown(exited, now)}."
    if failed := [a for a in unreplaced if a.status == "failed" and a.desired == "run"]:
        yield f"{count(len(failed), 'allocation')} failed{_next_try(failed, health, now)}."


def _stalled_rollout(snapshot: Snapshot, health: JobHealth) -> str:
    """Says so if a rollout cannot continue until its waiting allocations are placed."""
    summary, rollout = health.summary, health.summary.rollout
    if not (rollout and rollout.status == "running" and summary.waiting) or summary.evaluating:
        return ""
    live = [a for a in snapshot.allocations_of(health.job.key).values() if a.live]
    older = sum(a.version != health.job.version for a in live)
    proving = any(a.deployment_id == rollout.id and a.healthy is None for a in live)
    if not older or proving or promotable_groups(rollout):
        return ""
    return (
        f"The rollout cannot go on until {summary.queued:,} more "
        f"{'has' if summary.queued == 1 else 'have'} a place, so {count(older, 'allocation')} "
        f"still {'runs' if older == 1 else 'run'} an older version."
    )


def _were(number: int) -> str:
    return f"{count(number, 'allocation')} {'was' if number == 1 else 'were'}"


def _next_try(failed: list[Allocation], health: JobHealth, now: float) -> str:
    is_due = any(a.reschedule_at is not None for a in failed)
    is_coming = is_due or health.summary.waiting or health.summary.evaluating
    return _countdown(failed, now) if is_coming else ", and will not be rescheduled"


def _countdown(ended: list[Allocation], now: float) -> str:
    due = min((a.reschedule_at for a in ended if a.reschedule_at is not None), default=0)
    return f"; the next try is in {duration(due - now)}" if due > now else ""
