"""The figures that monitoring asks for. They come from the database, so any process has them."""

from dataclasses import dataclass

from schedweb.control import clock
from schedweb.control.models import Cluster
from schedweb.control.store import sql
from schedweb.control.store.tally import Tally

STATES = ("due", "delayed", "blocked")


@dataclass(frozen=True, slots=True)
class ClusterFigures:
    name: str
    depth: dict[str, int]  # evaluations in the queue, by state
    age: dict[str, float]  # seconds for which the oldest due one, and blocked one, has waited
    tally: Tally


def cluster_figures(cluster: Cluster) -> ClusterFigures:
    now = clock.now()
    # Woken work keeps its place from long ago, but has been due only since it was woken.
    rows = sql.fetch(
        """
        SELECT
            CASE WHEN status = 'blocked' THEN 'blocked' WHEN due_at > %s THEN 'delayed'
                ELSE 'due' END,
            COUNT(*),
            MIN(CASE WHEN status = 'pending' AND (previous_id <> '' OR queued_at < created_at)
                THEN modified_at ELSE queued_at END)
        FROM control_evaluation WHERE status IN ('pending', 'blocked') AND cluster_id = %s
        GROUP BY 1
        """,
        *(now, cluster.pk),
    )
    depth = dict.fromkeys(STATES, 0) | {state: number for state, number, _ in rows}
    since = {state: oldest for state, _, oldest in rows}
    age = {state: max(now - since.get(state, now), 0) for state in ("due", "blocked")}
    return ClusterFigures(cluster.name, depth, age, Tally.of(cluster))
