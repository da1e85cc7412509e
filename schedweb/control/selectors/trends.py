"""Figures over time, for a job, namespace, pool or cluster. `services/samples.py` takes them."""

from collections import Counter
from collections.abc import Collection
from typing import TypeVar

import msgspec
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from schedweb.advice.origins.trials import lacking
from schedweb.control.models import Cluster, Sample, TimelineEntry
from schedweb.control.selectors.usage import ClusterUsage, pool_rows
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import ALL_POOLS, Job, JobKey
from schedweb.domain.namespace import Quota
from schedweb.domain.value import Value
from schedweb.engine import Snapshot, Usage, group_counts, shares

WHOLE_CLUSTER = ""  # in place of a pool's name


class PoolSample(Value, frozen=True):
    """Of the nodes that are up, with what reservations hold, and of the work that asks for them."""

    cpu: int = 0
    cpu_capacity: int = 0
    memory: int = 0
    memory_capacity: int = 0
    devices: int = 0
    devices_capacity: int = 0
    missing: int = 0  # allocations
    waiting: int = 0  # jobs and reservations


class JobSample(Value, frozen=True):
    wanted: int = 0
    placed: int = 0
    missing: int = 0
    queued: int = 0


class NamespaceSample(Value, frozen=True):
    """What counts against its quota, that quota, and its share in percent."""

    used: Usage = Usage()
    quota: Quota = Quota()
    share: float = 0
    due: float = 0
    missing: int = 0


Figures = PoolSample | JobSample | NamespaceSample
S = TypeVar("S", PoolSample, JobSample, NamespaceSample)


def pool_key(pool: str) -> JobKey:
    """What a pool's samples are kept under. No job has an empty namespace."""
    return JobKey("", pool)


def namespace_key(name: str) -> JobKey:
    """What a namespace's samples are kept under. No job has an empty id."""
    return JobKey(name, "")


def figures_of(snapshot: Snapshot) -> dict[JobKey, Figures]:
    jobs = {key: _job_figures(snapshot, job) for key, job in snapshot.jobs.items()}
    missing: Counter[str] = Counter()
    for key, figures in jobs.items():
        missing[snapshot.jobs[key].pool] += figures.missing
    waiters = (snapshot.jobs.get(k) or snapshot.reservations.get(k.id) for k in snapshot.waiting)
    waiting = Counter(each.pool for each in waiters if each)
    missing[WHOLE_CLUSTER], waiting[WHOLE_CLUSTER] = missing.total(), waiting.total()

    usage = ClusterUsage(snapshot)
    is_up = snapshot.nodes.states.where(lambda state: state in ("ready", "ineligible", "draining"))
    found: dict[JobKey, Figures] = {**jobs, **_namespace_figures(snapshot, jobs)}
    for pool in {*snapshot.all_pools, *missing, *waiting}:
        rows = pool_rows(snapshot.nodes, pool or ALL_POOLS)
        cpu, memory, _, devices = usage.resources(rows[is_up[rows]]).values()
        found[pool_key(pool)] = PoolSample(
            *(cpu.used, cpu.total, memory.used, memory.total, devices.used, devices.total),
            missing=missing[pool],
            waiting=waiting[pool],
        )
    return found


def _namespace_figures(
    snapshot: Snapshot, jobs: dict[JobKey, JobSample]
) -> dict[JobKey, NamespaceSample]:
    standings, missing = shares.Shares(snapshot).standings(), Counter[str]()
    for key, figures in jobs.items():
        missing[key.namespace] += figures.missing
    return {
        namespace_key(name): NamespaceSample(
            shares.used_by(snapshot, name),
            namespace.quota,
            round(100 * standings[name].share, 1),
            round(100 * standings[name].due, 1),
            missing[name],
        )
        for name, namespace in snapshot.all_namespaces.items()
    }


def _job_figures(snapshot: Snapshot, job: Job) -> JobSample:
    counts = group_counts(snapshot, job).values()
    return JobSample(
        wanted=sum(each.wanted for each in counts),
        placed=sum(each.placed for each in counts),
        missing=sum(map(lacking, counts)),
        queued=sum(each.queued for each in counts),
    )


def pool_samples(
    cluster: Cluster, pool: str, since: float, until: float
) -> list[tuple[float, PoolSample]]:
    """Oldest first. Each holds until the next, so the first may be older than `since`."""
    return _samples(cluster, pool_key(pool), since, until, PoolSample)


def namespace_samples(
    cluster: Cluster, name: str, since: float, until: float
) -> list[tuple[float, NamespaceSample]]:
    return _samples(cluster, namespace_key(name), since, until, NamespaceSample)


def job_samples(
    cluster: Cluster, key: JobKey, since: float, until: float
) -> list[tuple[float, JobSample]]:
    """Like `pool_samples`, with the job's present figures last."""
    snapshot = snapshot_of(cluster)
    job = snapshot.job(key)
    found = _samples(cluster, key, max(since, job.created_at), until, JobSample)
    return [*found, (until, _job_figures(snapshot, job))]


def evictions(
    cluster: Cluster, since: float, until: float, *, pool: str = "", key: JobKey | None = None
) -> list[tuple[float, int]]:
    """When allocations of that job, or of that pool's jobs, were seen evicted. Oldest first."""
    rows = TimelineEntry.objects.filter(cluster=cluster, kind="Preempted", at__gte=since)
    rows = rows.filter(at__lte=until, seen_at__lte=until).order_by("seen_at")
    if key:
        rows = rows.filter(namespace=key.namespace, job_id=key.id)
    if pool:
        rows = rows.filter(pool=pool)
    return list(rows.values_list("seen_at", "subjects"))


def first_seen_short(cluster: Cluster, keys: Collection[JobKey]) -> dict[JobKey, float]:
    """For each job whose latest sample is short, the time of the first in that run."""
    taken = Sample.objects.filter(cluster=cluster, at__lte=cluster.now)
    own = taken.filter(namespace=OuterRef("namespace"), name=OuterRef("name"))
    last_whole = own.filter(missing=0).order_by("-at").values("at")[:1]
    later = own.filter(at__gt=OuterRef("whole_at")).order_by("at").values("at")[:1]
    current = _holding(taken, cluster.now).filter(
        namespace__in={key.namespace for key in keys}, name__in={key.id for key in keys}
    )
    found = current.filter(missing__gt=0).annotate(whole_at=Coalesce(Subquery(last_whole), 0.0))
    rows = found.annotate(first=Subquery(later)).values_list("namespace", "name", "first")
    return {JobKey(namespace, name): at for namespace, name, at in rows}


def _holding(rows: QuerySet[Sample], since: float) -> QuerySet[Sample]:
    return rows.filter(Q(until=None) | Q(until__gt=since))


def _samples(
    cluster: Cluster, key: JobKey, since: float, until: float, type: type[S]
) -> list[tuple[float, S]]:
    own = Sample.objects.filter(cluster=cluster, namespace=key.namespace, name=key.id)
    rows = _holding(own, since).filter(at__lte=until).order_by("at", "pk")
    decode = msgspec.json.Decoder(type).decode
    return [(at, decode(data)) for at, data in rows.values_list("at", "data")]
