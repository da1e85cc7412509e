"""What a kind of alert declares, what it looks at, and what it finds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.urls import reverse

from schedweb.control.models import Alert, AlertWatch, Cluster, Mirror
from schedweb.control.selectors.job_health import JobHealth, job_healths
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey
from schedweb.engine import Snapshot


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
    waits: bool = True  # whether it must last for a channel's `after`
    reads_state: bool = True  # whether it can change only with a write to the cluster
    for_every_namespace: bool = False
