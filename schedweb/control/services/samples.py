"""Taking the figures that charts show. It is done beside the writes, so it slows none of them."""

from contextlib import suppress

from django.db import IntegrityError, transaction

from schedweb.control import clock
from schedweb.control.access import NoSuchCluster
from schedweb.control.models import Cluster, Sample
from schedweb.control.selectors.trends import figures_of
from schedweb.control.store.database import chunks
from schedweb.control.store.save import as_json
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey

_sampled: dict[int, str] = {}  # the stamp at which this process last sampled each cluster


def sample_everything() -> None:
    for cluster in Cluster.objects.all():
        if _sampled.get(cluster.pk) != cluster.stamp:
            with suppress(NoSuchCluster, IntegrityError):  # deleted, or sampled by another worker
                sample(cluster)
                _sampled[cluster.pk] = cluster.stamp


def sample(cluster: Cluster) -> None:
    """Add a row for each job and pool whose figures have changed."""
    current = Sample.objects.filter(cluster=cluster, until=None)
    stored = {
        JobKey(namespace, name): (pk, data)
        for pk, namespace, name, data in current.values_list("pk", "namespace", "name", "data")
    }
    snapshot, now = (
        snapshot_of(Cluster.objects.filter(pk=cluster.pk).first() or cluster),
        clock.now(),
    )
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
