"""What a kind of alert declares, what it looks at, and what it finds."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.urls import reverse

from schedweb.control.models import Alert, AlertWatch, Cluster, Mirror, TimelineEntry
from schedweb.control.selectors.job_health import JobHealth, job_healths
from schedweb.control.selectors.journal import entries
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.deployment import Deployment
from schedweb.domain.job import JobKey
from schedweb.engine import Snapshot, kinds


class Failure(NamedTuple):
    deployment: Deployment
    at: float


@dataclass
class Look:
    """One look at a cluster. Each part is read only if a kind asks for it."""

    cluster: Cluster
    watch: AlertWatch
    alerts: list[Alert]  # the open and the recently resolved, oldest first
    now: float

    @cached_property
    def snapshot(self) -> Snapshot:
        return snapshot_of(self.cluster)

    @cached_property
    def jobs(self) -> dict[JobKey, JobHealth]:
        return {each.job.key: each for each in job_healths(self.cluster)}

    @cached_property
    def mirror(self) -> Mirror | None:
        return Mirror.objects.filter(cluster=self.cluster).first()

    @cached_property
    def purges(self) -> dict[JobKey, float]:
        """When the jobs of open alerts were purged, if that was since the last look."""
        rows = TimelineEntry.objects.filter(
            cluster=self.cluster,
            job_id__in={each.object for each in self.alerts if each.resolved_at is None},
            kind__in=("JobPurged", "JobRemoved"),
            index__gt=self.watch.index,
            index__lte=self.cluster.index if self.cluster.past else sys.maxsize,
        )
        found = rows.order_by("index").values_list("namespace", "job_id", "seen_at")
        return {JobKey(namespace, id or ""): at for namespace, id, at in found}

    @cached_property
    def failures(self) -> dict[JobKey, Failure]:
        """Each job's last deployment that failed since the last look.

        They are read from the journal, since a later purge takes a job's rows with it.
        """
        found: dict[JobKey, Failure] = {}
        writes = entries(self.cluster, after_index=self.watch.index, kinds=[kinds.DEPLOYMENTS.name])
        for write in writes:
            own = write.deployment_differences
            for _, old, new in sorted(own, key=lambda d: d.after.created_at if d.after else 0):
                if new is None:
                    found.pop(old.job, None)
                elif new.status == "failed" and self._has_just_failed(old, new):
                    found[new.job] = Failure(new, write.at)
        return found

    def _has_just_failed(self, old: Deployment | None, new: Deployment) -> bool:
        """A mirror's first read brings failures that were mended long ago."""
        return old.status != "failed" if old else new.created_at >= self.cluster.created_at

    def path(self, route: str, *arguments: object) -> str:
        return reverse(route, args=[self.cluster.name, *arguments])


class Finding(NamedTuple):
    """Trouble as it is now. All its text must be fit for a viewer to read."""

    object: str
    summary: str  # a sentence that names the object
    path: str
    since: float | None = None  # None for now
    namespace: str = ""
    priority: int = 0
    cause: str = ""
    group: str = ""


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    one: str  # the heading for one alert, with {} for its object
    many: str  # and for several, with {} for their number
    find: Callable[[Look], Iterable[Finding]]
    ending: Callable[[Look, Alert], str]  # what has become of one that is no longer found
    explain: Callable[[Cluster, Sequence[Alert]], None] | None = None  # sets causes that take time
    fix: Callable[[Cluster, Alert], str] | None = None
    # The ending of an open alert whose trouble has given way to new trouble of that name, or "".
    superseded: Callable[[Look, Alert], str] = lambda look, alert: ""
    waits: bool = True  # whether it must last for a channel's `after`
    reads_state: bool = True  # whether it can change only with a write to the cluster
    for_every_namespace: bool = False
