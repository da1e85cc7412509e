"""Taking the figures that charts show. It is done beside the writes, so it slows none of them."""

from contextlib import suppress
from typing import NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import Max
from django.db.models.functions import Coalesce

from schedweb.control import clock
from schedweb.control.access import NoSuchCluster
from schedweb.control.models import Cluster, Sample
from schedweb.control.selectors.journal import OutsideHistory, change_after, cluster_at
from schedweb.control.selectors.trends import figures_of
from schedweb.control.store.database import chunks
from schedweb.control.store.save import as_json
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey

PERIOD = 15  # as between a worker's samples
MISSED_AFTER = 3 * PERIOD
MOST_MISSED = 40  # moments that are sampled afterwards, since alerts wait meanwhile
SETTLE_SECONDS = 1  # after a change, for the scheduling that follows it


class _Sampled(NamedTuple):
    stamp: str = ""
    at: float = 0


_sampled: dict[int, _Sampled] = {}  # this process's last, by cluster


def sample_everything() -> None:
    for cluster in Cluster.objects.all():
        last, now = _sampled.get(cluster.pk, _Sampled()), clock.now()
        if last.stamp != cluster.stamp:
            with suppress(NoSuchCluster, IntegrityError):  # deleted, or sampled by another worker
                _sample_missed(cluster, last.at, until=now - MISSED_AFTER)
                sample(cluster)
                _sampled[cluster.pk] = _Sampled(cluster.stamp, now)


def _sample_missed(cluster: Cluster, since: float, until: float) -> None:
    """From the journal, or charts would show a calm for the time in which no worker ran."""
    if (change_after(cluster, since) or until) >= until:
        return
    own = Sample.objects.filter(cluster=cluster)
    at = max(since, own.aggregate(last=Max(Coalesce("until", "at")))["last"] or until)
    earliest, step = at, None
    while changed_at := change_after(cluster, at):
        step = step or max((until - changed_at) / MOST_MISSED, PERIOD)
        at = max(changed_at + SETTLE_SECONDS, earliest)
        if at >= until:
            break
        with suppress(OutsideHistory):  # in a restore's gap
            sample(cluster_at(cluster, at))
        earliest = at + step


def sample(cluster: Cluster) -> None:
    """Add a row for each job and pool whose figures have changed."""
    current = Sample.objects.filter(cluster=cluster, until=None)
    rows = list(current.values_list("pk", "namespace", "name", "data", "at"))
    stored = {JobKey(namespace, name): (pk, data) for pk, namespace, name, data, _ in rows}
    if not cluster.past:
        cluster = Cluster.objects.filter(pk=cluster.pk).first() or cluster
    elif any(at >= cluster.now for *_, at in rows):  # another worker has got further
        return
    snapshot, now = snapshot_of(cluster), cluster.now
    new = []
    for key, figures in figures_of(snapshot).items():
        data = as_json(figures)
        if key in stored and stored[key][1] == data:
            del stored[key]
        else:
            names = {"namespace": key.namespace, "name": key.id}
            new.append(Sample(cluster=cluster, at=now, missing=figures.missing, data=data, **names))
    if stored or new:
        with transaction.atomic():
            for some in chunks(pk for pk, _ in stored.values()):
                current.filter(pk__in=some).update(until=now)
            Sample.objects.bulk_create(new)
