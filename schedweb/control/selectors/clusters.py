"""Finding a cluster, as a given user may see it."""

import threading
import time
from collections.abc import Callable

from schedweb.control import access
from schedweb.control.access import Visitor
from schedweb.control.models import Cluster
from schedweb.control.readers import stepped_aside
from schedweb.control.store import queries, snapshots
from schedweb.domain.errors import NotFound

# Between looks for what other processes have written. This process's own writes end a pause.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.016, 0.05
_CHECK_SECONDS = 1.0

stopping = threading.Event()  # set as the server stops, so that no wait holds it up


def cluster_get(user: Visitor | None, name: str) -> Cluster:
    """A cluster that the user may not see is reported just like one that does not exist."""
    if cluster := _visible(user, queries.cluster_by_name(name)):
        return cluster
    raise access.NoSuchCluster(name)


def cluster_for_region(user: Visitor | None, region: str) -> Cluster:
    """The cluster that a Nomad client means: with no region, or "global", the default one."""
    if region not in ("", "global"):
        return cluster_get(user, region)
    if cluster := _visible(user, queries.default_cluster()):
        return cluster
    raise NotFound("There is no default cluster. Name a cluster as the region.")


def cluster_after(
    cluster: Cluster, index: int, seconds: float, check: Callable[[], None] = lambda: None
) -> Cluster:
    """Wait until the cluster's index is above `index` or the time is up, and give its row.

    `check` is called every second, and may end the wait by raising.
    """
    deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
    checked_at = time.monotonic()
    with stepped_aside():
        while cluster.index <= index and time.monotonic() < deadline and not stopping.is_set():
            snapshots.wait_past(cluster.pk, index, pause)
            scope, pause = cluster.scope, min(2 * pause, _LONGEST_PAUSE)
            cluster = cluster_get(None, cluster.name)
            cluster.scope = scope
            if time.monotonic() - checked_at >= _CHECK_SECONDS:
                check()
                checked_at = time.monotonic()
    return cluster


def _visible(user: Visitor | None, cluster: Cluster | None) -> Cluster | None:
    return access.opened(user, cluster) if cluster and user is not None else cluster
