"""The figures that monitoring asks for. They come from the database, so any process has them."""

from dataclasses import dataclass
from functools import lru_cache

from django.db.models import Case, Count, F, Min, Q, Value, When

from schedweb.control import clock
from schedweb.control.models import Cluster, Evaluation, Mirror
from schedweb.control.selectors.alerts import alerts_of, channels_of
from schedweb.control.selectors.job_health import job_healths
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.store.totals import Totals
from schedweb.domain.job import JobKey
from schedweb.domain.scope import Scope
from schedweb.engine import disagreement

STATES = ("due", "delayed", "blocked")


@dataclass(frozen=True, slots=True)
class ClusterFigures:
    name: str
    depth: dict[str, int]  # evaluations in the queue, by state
    age: dict[str, float]  # seconds for which the oldest due one, and blocked one, has waited
    totals: Totals | None  # None for a reader of some namespaces
    disagreements: int | None  # jobs for which we find room and Nomad does not; None if no mirror
    missing: dict[JobKey, int]  # allocations, for each job in trouble that lacks some
    mirror_age: float | None  # seconds since Nomad was last read; None if no mirror
    firing: dict[str, int]  # alerts, by kind
    unsent: dict[str, int]  # messages in the outbox, by channel


def cluster_figures(cluster: Cluster) -> ClusterFigures:
    now = clock.now()
    state = Case(
        When(status="blocked", then=Value("blocked")),
        When(due_at__gt=now, then=Value("delayed")),
        default=Value("due"),
    )
    # Woken work keeps its old place in the queue, but has been due only since it was woken.
    woken = Q(status="pending") & (~Q(previous_id="") | Q(queued_at__lt=F("created_at")))
    waits_since = Case(When(woken, then="modified_at"), default="queued_at")
    queue = Evaluation.objects.filter(cluster=cluster, status__in=("pending", "blocked"))
    rows = queue.values_list(state).annotate(count=Count("*"), oldest=Min(waits_since))
    depth = dict.fromkeys(STATES, 0) | {state: number for state, number, _ in rows}
    since = {state: oldest for state, _, oldest in rows}
    age = {state: max(now - since.get(state, now), 0) for state in ("due", "blocked")}
    firing = alerts_of(cluster, "firing").order_by().values_list("kind").annotate(Count("pk"))
    return ClusterFigures(
        cluster.name,
        depth,
        age,
        None if cluster.scope else Totals.of(cluster),
        _disagreements(cluster),
        _missing(cluster, cluster.stamp, cluster.scope),
        _mirror_age(cluster, now),
        dict(firing),
        dict(channels_of(cluster).values_list("name", "waiting")),  # type: ignore[misc]
    )


@lru_cache(maxsize=256)  # or each scrape would load every idle cluster
def _missing(cluster: Cluster, stamp: str, scope: Scope | None) -> dict[JobKey, int]:
    """As on the overview: what a healthy rollout has yet to add is not missing."""
    troubled = (each.summary for each in job_healths(cluster) if each.is_troubled)
    return {each.job.key: each.missing for each in troubled if each.missing}


def _mirror_age(cluster: Cluster, now: float) -> float | None:
    """One that was never read is as old as its cluster, so that a rule fires for it too."""
    if not cluster.is_mirror:
        return None
    read_at = Mirror.objects.filter(cluster=cluster).values_list("succeeded_at", flat=True).first()
    return max(now - (read_at or cluster.created_at), 0)


def _disagreements(cluster: Cluster) -> int | None:
    if not cluster.is_mirror:
        return None
    snapshot = snapshot_of(cluster)
    return sum(disagreement(snapshot, key) is not None for key in snapshot.waiting)
