"""A worker's turn at one cluster: its timers, then its evaluations."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress

from django.conf import settings
from django.db.models import F

from schedweb.control import clock, dispatch
from schedweb.control.access import NoSuchCluster
from schedweb.control.models import Cluster, Evaluation, Node
from schedweb.control.outages import is_outage
from schedweb.control.selectors.clusters import cluster_get
from schedweb.control.services.heartbeats import heartbeats_lapse, heartbeats_missed
from schedweb.control.store.lease import Lease, LeaseLost
from schedweb.control.store.queries import cluster_by_id, due_evaluations, unattended_clusters
from schedweb.control.store.snapshots import Indexed, indexed_snapshot, snapshot_of
from schedweb.control.worker.attempts import (
    Attempt,
    Failed,
    commit_batch,
    crash_cause,
    decide_batch,
)
from schedweb.control.write import arrivals
from schedweb.control.write.transaction import cluster_lock, cluster_write
from schedweb.engine import PartSize, timers

TURN_SECONDS = 1.0  # then other clusters and the tick get a turn
LINGER_SECONDS = 0.03  # for more work, which then needs no message and no new lease
BATCH_SIZE = 100
OPTIMISTIC_TRIES = 2  # then it decides under the lock, where nothing can conflict
# Reports wait for the cluster's lock, so neither a commit nor a decision under it may be long.
PART_SIZE = PartSize(placements=5000, seconds=2.0)
LOCKED_PART_SIZE = PartSize(placements=2000, seconds=0.15)
TIMER_RETRY_SECONDS = 30.0
NODES_QUIET_SECONDS = 0.02
NODES_WAIT_SECONDS = 0.5  # at most, and once a turn

log = logging.getLogger(__name__)


def work(cluster_id: int) -> None:
    """Handle a message. It may be a duplicate, or be about work that is already done."""
    linger = 0 if settings.REDIS_URL else LINGER_SECONDS  # it hears only of its own process's work
    if unattended_clusters(clock.now(), only=cluster_id) and take_turn(cluster_id, linger):
        # No message is sent for a leased cluster, so look again now that the lease is released.
        for unattended in unattended_clusters(clock.now(), only=cluster_id):
            dispatch.wake_worker(unattended)


def work_until_idle(only: int | None = None) -> None:
    """Do in this thread whatever is due, in one cluster or in all, and whatever that makes due."""
    while cluster_ids := unattended_clusters(clock.now(), only):
        for cluster_id in cluster_ids:
            take_turn(cluster_id)


def take_turn(cluster_id: int, linger: float = 0) -> bool:
    """Return False if another worker has the cluster."""
    lease = Lease.take(Cluster, cluster_id, hung_after=2 * settings.EVALUATION_SECONDS)
    if lease is None:
        return False
    with lease.held(), suppress(NoSuchCluster):
        if cluster := cluster_by_id(cluster_id):
            try:
                _Turn(lease, cluster).run(linger)
            except LeaseLost:
                about = {"cluster": cluster.name}
                log.warning("Another worker has taken over, so a decision is dropped.", extra=about)
    return True


def _is_transient(error: Exception) -> bool:
    """If so, the work is not to blame. It stays due, and the tick sends another message."""
    return isinstance(error, LeaseLost | NoSuchCluster) or is_outage(error)


class _Turn:
    """About a second of work on one cluster, under its lease."""

    def __init__(self, lease: Lease[Cluster], cluster: Cluster) -> None:
        self._lease, self._cluster = lease, cluster
        # After a death or a crash, one at a time, to find out which evaluation is to blame.
        self._batch_size = 1 if lease.was_abandoned else BATCH_SIZE
        self._waited_for_nodes = lease.was_abandoned  # the wait for the lease was long enough

    def run(self, linger: float) -> None:
        until = time.monotonic() + TURN_SECONDS
        if self._timers_are_due():
            self._run_timers()
        while (self._work_batch() or self._more_arrives(linger)) and time.monotonic() < until:
            pass

    def _more_arrives(self, seconds: float) -> bool:
        self._waited_for_nodes = False  # what comes now may be another burst
        return seconds > 0 and arrivals.only_for(self._cluster.pk, seconds)

    def _timers_are_due(self) -> bool:
        cluster, now = self._cluster, clock.now()
        if cluster.due_at is not None and cluster.due_at <= now:
            return True
        return bool(cluster.heartbeat_ttl) and heartbeats_missed(cluster, now).exists()

    def _run_timers(self) -> None:
        try:
            with cluster_write(self._cluster, None, allow_mirror=True) as write:
                self._lease.check(write.cluster)
                heartbeats_lapse(write)
                if write.cluster.is_mirror:
                    write.cluster.due_at = None
                else:
                    write.apply(timers.tick(write.snapshot, write.now))
                    write.cluster.due_at = timers.next_due(write.snapshot, write.now)
        except Exception as error:
            if _is_transient(error):
                raise
            log.exception("The timers crashed.", extra={"cluster": self._cluster.name})
            later = clock.now() + TIMER_RETRY_SECONDS
            with cluster_lock(self._cluster):
                Cluster.objects.filter(pk=self._cluster.pk).update(due_at=later)
                due = Node.objects.filter(cluster=self._cluster, heartbeat_due__lte=later)
                due.update(heartbeat_due=later)

    def _work_batch(self) -> bool:
        """Decide and commit the head of the queue. Return False if nothing is due."""
        if self._lease.was_abandoned:
            self._count_start()
        for tries in range(OPTIMISTIC_TRIES):
            # The row from the last commit is new enough, unless that has just proved otherwise.
            row = cluster_get(None, self._cluster.name) if tries else self._cluster
            # The snapshot first: whatever freed room in it has then put its wake-ups in the queue.
            start = indexed_snapshot(row)
            queue = due_evaluations(self._cluster.pk, clock.now(), self._batch_size)
            if not queue:
                return False
            if queue[0].trigger == "node-update" and not self._waited_for_nodes:
                self._wait_for_nodes()
                return True
            attempts = decide_batch(self._cluster.name, start, queue, PART_SIZE)
            if attempts and self._commit(attempts):
                return True
        self._commit([])
        return True

    def _wait_for_nodes(self) -> None:
        """Let a burst of node failures end, or work may move to the node that fails next."""
        self._waited_for_nodes, until = True, time.monotonic() + NODES_WAIT_SECONDS
        while time.monotonic() < until:
            seen = snapshot_of(self._cluster).nodes
            time.sleep(NODES_QUIET_SECONDS)
            self._cluster = cluster_get(None, self._cluster.name)
            if snapshot_of(self._cluster).nodes is seen:
                return

    def _count_start(self) -> None:
        """Starts are counted only after a death, which keeps this write off the usual path."""
        for due in due_evaluations(self._cluster.pk, clock.now(), 1):
            row = Evaluation.objects.filter(cluster=self._cluster, evaluation_id=due.evaluation_id)
            with cluster_lock(self._cluster):
                row.update(starts=F("starts") + 1)

    def _commit(self, attempts: Sequence[Attempt]) -> bool:
        """Say whether every attempt held. Given none, it makes its own under the lock."""
        try:
            with cluster_write(self._cluster, None, allow_mirror=True) as write:
                row = write.cluster
                self._lease.check(row)
                if not attempts:
                    queue = due_evaluations(row.pk, write.now, self._batch_size)
                    start = Indexed(row.index, row.stamp, write.snapshot)
                    attempts = decide_batch(row.name, start, queue, LOCKED_PART_SIZE)
                held = commit_batch(write, attempts)
        except Exception as error:
            if _is_transient(error):
                raise
            return self._isolate_failure(attempts, error)
        self._cluster = row
        return held

    def _isolate_failure(self, attempts: Sequence[Attempt], error: Exception) -> bool:
        """Retry a batch one evaluation at a time, and fail the one that cannot be committed."""
        if len(attempts) > 1:
            self._batch_size = 1
            return False
        if not attempts or isinstance(attempts[0], Failed):
            raise error
        (attempt,) = attempts
        about = {"cluster": self._cluster.name, "evaluation": attempt.due.evaluation_id}
        log.error("An evaluation could not be committed.", exc_info=error, extra=about)
        return self._commit([Failed(attempt.due, attempt.index, crash_cause(error))])
