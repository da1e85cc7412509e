"""When each cluster is looked at for trouble, and at which moments.

The journal is the outbox of changes: each is written to it in its own transaction, and the
cluster's `AlertWatch` marks how far they have been looked at. So no write waits for a look, and
changes that were made while no worker ran are looked at later, each at its own time.
"""

import math
import time
from collections import defaultdict, deque
from functools import partial

from django.db.models import Exists, OuterRef, Q

from schedweb.control import clock
from schedweb.control.models import Alert, AlertWatch, Channel, Cluster, Incident
from schedweb.control.models.alerts import DEFAULT_AFTER
from schedweb.control.selectors.journal import (
    OutsideHistory,
    change_after,
    cluster_at,
    next_change_at,
)
from schedweb.control.services.alerts.daily_sweeps import daily_sweeps_start
from schedweb.control.services.alerts.incidents import TOGETHER_SECONDS
from schedweb.control.services.alerts.looks import logging_faults, look_at
from schedweb.control.services.alerts.revisions import watch_of

REST_FACTOR, LONGEST_REST = 30, 30.0  # a look that takes 0.1 s of cpu is made every 3 s at most
LEAST_STEP = 2.0  # between past moments, as between a worker's looks
# A change is late once it has waited for a channel's `after`, within these bounds.
EARLIEST_LATE, LATEST_LATE = 10.0, 60.0
TURN_SECONDS = 3.0  # of catching up, after which other clusters come first

_resting: dict[int, float] = {}  # by cluster, until when this process leaves it alone
# By cluster, the rests that its last two looks at the past would have earned.
_past_rests: dict[int, deque[float]] = defaultdict(lambda: deque([0.0], maxlen=2))


def alerts_watch() -> None:
    """Look at each cluster that has changed, or whose alerts can change with time alone."""
    own = Q(cluster=OuterRef("pk"))
    settled = AlertWatch.objects.filter(own, index=OuterRef("index"), sweep_attributes=[])
    due = Cluster.objects.filter(
        ~Exists(settled)
        | Q(mode="mirror")
        | Exists(Alert.objects.filter(own, resolved_at=None))
        | Exists(Incident.objects.filter(channel__cluster=OuterRef("pk"), ended_at=None))
    )
    for cluster in list(due):
        if _resting.get(cluster.pk, 0) <= time.monotonic():
            started = time.thread_time()
            is_behind = logging_faults(cluster, partial(cluster_watch, cluster))
            _resting[cluster.pk] = time.monotonic() + (0 if is_behind else _rest_after(started))


def cluster_watch(cluster: Cluster) -> bool:
    """Make the looks that were missed, then the present one. Return whether some are still left.

    `cluster.index` must be no newer than the state that is read, so pass a row read before.
    """
    # A moment that cannot be looked at must not keep back the alerts of the present.
    if logging_faults(cluster, partial(_catch_up, cluster)):
        return True
    watch = watch_of(cluster)
    look_at(cluster, watch)
    daily_sweeps_start(cluster, watch)
    return False


def _catch_up(cluster: Cluster) -> bool:
    """Return whether its turn ended first."""
    deadline, watch = time.monotonic() + TURN_SECONDS, watch_of(cluster)
    # A turn goes on at the last one's pace. At a write for each, it might never reach the present.
    earliest = (watch.looked_at or 0) + _step(cluster)
    while (changed_at := next_change_at(cluster, watch.index)) is not None:
        # First just before the change, since trouble may have lasted long enough by then.
        at = max(earliest, watch.looked_at or 0, math.nextafter(changed_at, 0))
        if not _was_missed(watch, at, is_before_change=at < changed_at):
            break
        started = time.thread_time()
        try:
            is_made = look_at(cluster_at(cluster, at), watch)
        except OutsideHistory:  # pruned, or in a restore's gap
            if (following := change_after(cluster, at)) is None:
                break
            earliest = following
            continue
        watch = watch_of(cluster)
        if is_made and at < changed_at:
            earliest = changed_at
            continue
        if is_made:
            _past_rests[cluster.pk].append(_rest_after(started))
            earliest = at + _step(cluster)
        if time.monotonic() >= deadline:
            return True
    return False


def _step(cluster: Cluster) -> float:
    """One costly look, such as a process's first, is no reason to pass over what followed it."""
    return max(min(_past_rests[cluster.pk]), LEAST_STEP)


def _was_missed(watch: AlertWatch, at: float, *, is_before_change: bool) -> bool:
    """Whether a look at that moment could tell of something that one at the present would not."""
    channels = Channel.objects.filter(cluster=watch.pk)
    afters = list(channels.values_list("after", flat=True)) or [DEFAULT_AFTER]
    late_at = clock.now() - max(min(*afters, LATEST_LATE), EARLIEST_LATE)
    if at < late_at:
        return True
    if not (is_before_change and watch.looked_at and watch.looked_at < late_at):
        return False
    # A worker that comes back may mend a job before the job's alert was ever told.
    not_yet_due = watch.looked_at - max(afters) - TOGETHER_SECONDS
    return Alert.objects.filter(cluster=watch.pk, resolved_at=None, since__gt=not_yet_due).exists()


def _rest_after(started: float) -> float:
    return min((time.thread_time() - started) * REST_FACTOR, LONGEST_REST)
