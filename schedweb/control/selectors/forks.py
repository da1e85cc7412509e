"""The copy of a stored cluster that advice starts from."""

import threading
import time
from collections import OrderedDict
from math import inf

from django.db.models import Q

from schedweb.advice.fork import Fork
from schedweb.control import questions
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.models.clusters import Past
from schedweb.control.selectors.journal import pending_then
from schedweb.control.store.snapshots import indexed_snapshot, views_for
from schedweb.engine import Snapshot

CACHED_CLUSTERS = 8

# Deciding a mirror's queue takes a decision for every short job, so it is cached until a write.
_at_rest: OrderedDict[tuple[int, Past | None], tuple[str, Snapshot]] = OrderedDict()
_lock = threading.Lock()


def resting_fork(cluster: Cluster, seconds: float = inf) -> Fork:
    """For a question: the cluster once it has dealt with its queue.

    It raises OutOfTime past the question's deadline, which `seconds` can bring forward.
    """
    if cluster.scope:
        whole = resting_fork(cluster.unscoped(), seconds)
        return Fork(views_for(cluster, whole.snapshot).anonymous, whole.now, whole.deadline)
    current = indexed_snapshot(cluster)
    deadline = min(questions.deadline(), time.monotonic() + seconds)
    key = (cluster.pk, cluster.past)
    stamp, snapshot = _at_rest.get(key, (None, current.snapshot))
    if stamp != current.stamp:
        undecided = Q(status="pending") | Q(modify_index__gt=current.index)  # in that snapshot
        own = Evaluation.objects.filter(cluster=cluster)
        queued = (pending_then(cluster) if cluster.past else own.filter(undecided)).order_by("pk")
        pending = dict.fromkeys(row.key for row in queued.only("namespace", "job_id"))
        snapshot = Fork.at_rest(current.snapshot, cluster.now, deadline, pending).snapshot
        with _lock:
            _at_rest[key] = current.stamp, snapshot
            _at_rest.move_to_end(key)
            if len(_at_rest) > CACHED_CLUSTERS:
                _at_rest.popitem(last=False)
    return Fork(snapshot, cluster.now, deadline).branch()  # a moment later than any id in it
