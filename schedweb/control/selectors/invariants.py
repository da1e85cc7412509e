"""What must always be true of a database, checked from its rows with no cache in between."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef

from schedweb.control import clock, models
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.selectors.journal import differences_between
from schedweb.control.store import database
from schedweb.control.store.past import OutsideHistory, rebuilt
from schedweb.control.store.snapshots import load_afresh
from schedweb.control.store.tables import TABLES
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.domain.queue import FOLLOW_UP, WOKEN
from schedweb.engine import Snapshot, evaluate

_STAMPED: tuple[Any, ...] = (
    *(table.model for table in TABLES),
    models.Job,
    models.Evaluation,
    models.Tombstone,
)


def database_faults() -> list[str]:
    return database.integrity_faults()


def cluster_faults(cluster: Cluster, grace: float = 30) -> list[str]:
    """A sentence for each fault. Due work may have waited `grace` seconds for a worker."""
    with database.consistent_read():
        cluster, now = Cluster.objects.get(pk=cluster.pk), clock.now()
        if lost := list(_lost_texts(cluster)):  # without them no snapshot can be loaded
            return lost
        snapshot = load_afresh(cluster)
        rows = Evaluation.objects.filter(cluster=cluster, status__in=("pending", "blocked"))
        unfinished, accounted_for = list(rows), _last_evaluation_failed(cluster)
        faults = [*_bookkeeping(cluster, snapshot), *_lost_records(cluster)]
        faults += _journal(cluster, snapshot)
    if cluster.is_mirror:  # its placements and its queue are Nomad's
        return faults
    accounted_for |= {row.key for row in unfinished}
    return [
        *faults,
        *(fault for node in snapshot.nodes for fault in _overcommitment(snapshot, node)),
        *_queue(cluster, snapshot, unfinished, now - grace),
        *_unqueued_work(snapshot, accounted_for, now),
    ]


def _journal(cluster: Cluster, snapshot: Snapshot) -> list[str]:
    """Replayed to its end, it must give what the rows hold."""
    try:
        replayed = rebuilt(cluster.pk, cluster.index)
    except OutsideHistory:
        return ["The journal has no checkpoint."]
    except KeyError:
        return ["The journal has lost a job's text."]
    differing = sorted({each.kind for each in differences_between(replayed, snapshot)})
    return [f"The journal and the rows differ in their {kind}." for kind in differing]


def _overcommitment(snapshot: Snapshot, node: Node) -> Iterator[str]:
    """Added up here, and not by the engine, whose sums are what is being checked."""
    occupancy = snapshot.occupancy(node.id)
    live = [allocation for allocation in occupancy.allocations if allocation.live]
    in_use = {allocation.hold_id for allocation in occupancy.allocations}
    consumers = [a.resources for a in live]
    consumers += [held.hold.resources for held in occupancy.holds if held.hold.id not in in_use]
    for name, unit in (("cpu", "MHz"), ("memory", "MB"), ("disk", "MB")):
        taken = sum(getattr(resources, name) for resources in consumers)
        offered = getattr(node, name) - getattr(node, f"reserved_{name}")
        if taken > max(offered, 0):
            yield f"Node {node.name} is overcommitted: {taken:,} of {offered:,} {unit} of {name}."
    given = Counter(thing for allocation in live for thing in _exclusive(snapshot, allocation))
    for thing in sorted(thing for thing, times in given.items() if times > 1):
        yield f"Node {node.name} has given {thing} to {given[thing]} allocations."


def _exclusive(snapshot: Snapshot, allocation: Allocation) -> Iterator[str]:
    job, resources = snapshot.jobs.get(allocation.job), allocation.resources
    group = job.group(allocation.group) if job else None
    shared = {port.label for port in group.ports if port.ignore_collision} if group else set()
    yield from (f"port {p.ip}:{p.value}" for p in resources.ports if p.label not in shared)
    yield from {f"core {core}" for core in resources.cores}
    yield from {f"device {name} {id}" for name, id in resources.devices}


def _queue(
    cluster: Cluster, snapshot: Snapshot, unfinished: list[Evaluation], overdue: float
) -> Iterator[str]:
    for row in unfinished:
        if row.status == "pending" and (row.due_at or row.modified_at) < overdue:
            yield f"Evaluation {row} is overdue and still pending. Is a worker running?"
        if row.trigger == FOLLOW_UP:
            yield f"An evaluation of {row.key.id} ran out of time, and is yet to be tried again."
        if row.status == "blocked" and row.key not in snapshot.waiting:
            yield f"Evaluation {row} is blocked, though nothing waits."
    parked = {row.key for row in unfinished if row.status == "blocked" or row.trigger == WOKEN}
    pending = {row.key for row in unfinished if row.status == "pending"}
    for key in sorted(snapshot.waiting.keys() - parked - pending):
        yield f"{key.id} waits, but has no evaluation in the queue."
    if cluster.due_at is not None and cluster.due_at < overdue:
        yield "A timer is overdue. Is a worker running?"


def _unqueued_work(snapshot: Snapshot, accounted_for: set[JobKey], now: float) -> Iterator[str]:
    """Work with nothing in the queue must be finished: deciding again must change nothing."""
    keys = {*snapshot.jobs, *snapshot.allocations, *(r.key for r in snapshot.reservations.values())}
    placeholders = {r.key for r in snapshot.reservations.values() if r.gang}
    for key in sorted(keys - accounted_for - placeholders):
        job = snapshot.jobs.get(key)
        decision = evaluate(snapshot, key, now, evaluation_id="check")
        own = snapshot.allocations_of(key)
        stops = any(
            id in own and own[id].live and not a.live and not _stays_for_now(snapshot, own[id])
            for id, a in decision.change.allocations.items()
        )
        places = any(group.choices or group.unplaced for group in decision.record.groups)
        # A sysbatch job does not follow the cluster as it grows.
        if stops or (places and not (job and job.type == "sysbatch")):
            yield f"{key.id} has work to do, but no evaluation in the queue."


def _stays_for_now(snapshot: Snapshot, allocation: Allocation) -> bool:
    """An outdated system allocation leaves an ineligible node only at its rollout's next step."""
    job, node = snapshot.jobs.get(allocation.job), snapshot.nodes.get(allocation.node_id)
    if not job or not node or job.stopped or not job.is_system:
        return False
    return node.state == "ineligible" and allocation.version < job.version


def _last_evaluation_failed(cluster: Cluster) -> set[JobKey]:
    """The jobs whose last evaluation failed. Their pages report it, so it is no fault here."""
    own = Evaluation.objects.filter(cluster=cluster)
    same_job = own.filter(namespace=OuterRef("namespace"), job_id=OuterRef("job_id"))
    later = same_job.filter(status="complete", modify_index__gt=OuterRef("modify_index"))
    return {row.key for row in own.filter(~Exists(later), status="failed")}


def _bookkeeping(cluster: Cluster, snapshot: Snapshot) -> Iterator[str]:
    for model in _STAMPED:
        if model.objects.filter(cluster=cluster, modify_index__gt=cluster.index).exists():
            yield f"Some {model._meta.verbose_name} rows are newer than the cluster's index."
    headings = {row.key: row.version for row in models.Job.objects.filter(cluster=cluster)}
    versions = {key: job.version for key, job in snapshot.jobs.items()}
    for key in sorted({key for key, _ in headings.items() ^ versions.items()}):
        yield f"Job {key.id} and its versions disagree about which is the newest."


def _lost_texts(cluster: Cluster) -> Iterator[str]:
    texts = models.JournalText.objects.filter(cluster=cluster).values("digest")
    sharing = models.JobVersion.objects.filter(cluster=cluster).exclude(text_digest="")
    for row in sharing.exclude(text_digest__in=texts).defer("data"):
        yield f"Job {row}, has lost its text."


def _lost_records(cluster: Cluster) -> Iterator[str]:
    records = models.DecisionRecord.objects.filter(cluster=cluster)
    decided = Evaluation.objects.filter(cluster=cluster, decided_at__isnull=False)
    for row in decided.exclude(Exists(records.filter(evaluation_id=OuterRef("evaluation_id")))):
        yield f"Evaluation {row} has lost its record."
    stored = set(models.Blob.objects.filter(cluster=cluster).values_list("digest", flat=True))
    for evaluation_id, digests in records.values_list("evaluation_id", "digests"):
        if not stored.issuperset(digests.split()):
            yield f"The record of evaluation {evaluation_id[:8]} has lost a part."
