"""The row that keeps a look at a cluster from being stored after its settings have changed."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import F

from schedweb.control.models import AlertWatch, Cluster
from schedweb.control.write.transaction import cluster_lock


def watch_of(cluster: Cluster) -> AlertWatch:
    """A new one is a step behind its cluster, so that the first look is due."""
    if watch := AlertWatch.objects.filter(cluster=cluster).first():
        return watch
    with cluster_lock(cluster):
        behind = {"index": cluster.index - 1}
        return AlertWatch.objects.get_or_create(cluster=cluster, defaults=behind)[0]


@contextmanager
def changing_alerts(cluster: Cluster) -> Iterator[None]:
    """A transaction that changes channels, silences or sweeps. A look under way is dropped."""
    with cluster_lock(cluster):
        AlertWatch.objects.filter(pk=watch_of(cluster).pk).update(revision=F("revision") + 1)
        yield
