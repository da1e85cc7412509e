"""The figures that monitoring asks for. They come from the database, so any process has them."""

from dataclasses import dataclass

from django.db.models import Case, Count, F, Min, Q, Value, When

from schedweb.control import clock
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.store.totals import Totals
from schedweb.engine import disagreement

STATES = ("due", "delayed", "blocked")


@dataclass(frozen=True, slots=True)
class ClusterFigures:
    name: str
    depth: dict[str, int]  # evaluations in the queue, by state
    age: dict[str, float]  # seconds for which the oldest due one, and blocked one, has waited
    totals: Totals
    disagreements: int | None  # jobs for which we find room and Nomad does not; None if no mirror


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
    return ClusterFigures(cluster.name, depth, age, Totals.of(cluster), _disagreements(cluster))


def _disagreements(cluster: Cluster) -> int | None:
    if not cluster.is_mirror:
        return None
    snapshot = snapshot_of(cluster)
    return sum(disagreement(snapshot, key) is not None for key in snapshot.waiting)
