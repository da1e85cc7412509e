"""The one way to change a cluster: lock it, apply the change, and store all its effects."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from django.db import connection, transaction

from schedweb.control import access, clock, dispatch
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster, Evaluation, Reservation
from schedweb.control.store import history, journal, queries, snapshots, timeline
from schedweb.control.store.save import Saver, as_json
from schedweb.control.write import arrivals
from schedweb.control.write.open_evaluations import OpenEvaluations
from schedweb.domain.errors import Refused
from schedweb.domain.job import Job, JobKey
from schedweb.engine import Applied, Change, Decision, Snapshot, apply_with_effects, archive
from schedweb.explain.events import Event, events_of
from schedweb.explain.summary import summary
from schedweb.formats.timeline import lines_of

Operation = Callable[[Snapshot, float], Change]


@dataclass(frozen=True, slots=True)
class Outcome:
    """The result of a write: the new state, the change, and the evaluations that it queued."""

    index: int
    snapshot: Snapshot
    change: Change
    evaluations: dict[JobKey, str]  # ids, without delayed ones
    subject: JobKey | None = None  # the job or reservation that it was about
    earlier_job: Job | None = None  # the subject's newest version before it

    @property
    def evaluation_id(self) -> str:
        """The subject's evaluation, or "" if it needs none."""
        return self.evaluations.get(self.subject, "") if self.subject else ""

    @property
    def job(self) -> Job:
        assert self.subject is not None
        return self.snapshot.job(self.subject)

    @property
    def made_version(self) -> bool:
        """Whether this write made the newest version of its subject."""
        return self.earlier_job is None or self.earlier_job.version != self.job.version


@dataclass(frozen=True, slots=True)
class PackedDecision:
    """A decision made ready for storing, which is work that needs no lock."""

    decision: Decision
    packed: archive.Packed
    summary: str
    seconds: float

    @classmethod
    def of(cls, decision: Decision, seconds: float = 0) -> "PackedDecision":
        record = decision.record
        return cls(decision, archive.pack(record), history.storable(summary(record)), seconds)


class Write:
    """A transaction on one locked cluster. Nothing reaches the tables until it ends."""

    def __init__(self, cluster: Cluster, user: Actor) -> None:
        self.cluster, self.user, self.now = cluster, user, clock.now()
        self.snapshot = self._before = snapshots.indexed_snapshot(cluster, locked=True).snapshot
        self.open_evaluations = OpenEvaluations(cluster.pk, cluster.index + 1, self.now)
        self._change = Change()
        self.events: list[Event] = []
        self._records: dict[str, archive.Packed] = {}
        self._reservation_evaluations: dict[str, Evaluation] = {}
        self._evaluations: dict[JobKey, str] = {}
        self._due_at = cluster.due_at
        self.cause = journal.Cause()

    def apply(self, change: Change, decision: Decision | None = None) -> None:
        self.accept(apply_with_effects(self.snapshot, change, self.now), decision)

    def accept(self, applied: Applied, decision: Decision | None = None) -> None:
        """Take a change whose effects were worked out on the current snapshot."""
        self.events += events_of(self.snapshot, applied.change, decision)
        self._change.absorb(applied.change)
        self.snapshot = applied.snapshot
        self.set_timer(applied.due_at)

    def add_events(self, events: Iterable[Event]) -> None:
        self.events += events

    def set_timer(self, due_at: float | None) -> None:
        if due_at is not None and (self.cluster.due_at is None or due_at < self.cluster.due_at):
            self.cluster.due_at = due_at

    def conclude(self, evaluation: Evaluation, packed_decision: PackedDecision) -> None:
        """Complete an evaluation, with the record and the summary of its decision."""
        decision, record = packed_decision.decision, packed_decision.decision.record
        deployment = self.snapshot.deployments.get(decision.job)
        current = deployment is not None and deployment.version == record.version
        evaluation.deployment_id = deployment.id if deployment and current else ""
        evaluation.status, evaluation.summary = "complete", packed_decision.summary
        evaluation.decided_at, evaluation.seconds = record.decided_at, packed_decision.seconds
        evaluation.job_type = record.job_type
        evaluation.version, evaluation.fits = record.version, record.fits
        evaluation.wanted = sum(group.wanted for group in record.groups)
        evaluation.placed = sum(group.placed for group in record.groups)
        evaluation.placements = len(decision.placements)
        evaluation.evictions = len(decision.victims)
        evaluation.backoff_until, evaluation.starts = None, 0
        self.open_evaluations.touch(evaluation)
        self._records[evaluation.evaluation_id] = packed_decision.packed
        if decision.job.is_reservation and decision.job.id in decision.change.reservations:
            self._reservation_evaluations[decision.job.id] = evaluation

    def audit(self, action: str, target: JobKey | str, detail: str = "") -> None:
        self.cause = journal.Cause(action, _name(target))
        history.audit(self.user, action, _name(target), detail, self.cluster.name)

    def outcome(self, subject: JobKey | None = None) -> Outcome:
        """Call this after the write has ended."""
        earlier_job = self._before.jobs.get(subject) if subject else None
        return Outcome(
            self.cluster.index, self.snapshot, self._change, self._evaluations, subject, earlier_job
        )

    def _store(self) -> None:
        cluster, change = self.cluster, self._change
        if not (change or self.open_evaluations or self.events or self.cause.lost_since):
            if cluster.due_at != self._due_at:
                cluster.save(update_fields=["due_at"])
            return
        cluster.index, cluster.stamp = cluster.index + 1, secrets.token_hex(8)
        username = self.user.username if self.user else ""
        saver = Saver(cluster.pk, cluster.index, self.now, username, self._before, self.snapshot)
        journal.append(saver, cluster.stamp, change, saver.save(change), self.cause)
        for name, evaluation in self._reservation_evaluations.items():
            Reservation.objects.filter(cluster=cluster, name=name).update(
                message=evaluation.summary, evaluation_id=evaluation.evaluation_id
            )
        self._enqueue()
        history.save_records(cluster.pk, self._records)
        history.detach_events(cluster.pk, self._before, change)
        # Events come last, and are no part of a Change: recording a failure can wake nothing.
        history.save_events(cluster.pk, self.events, self.now)
        lines = lines_of(self._before, self.snapshot, change, self.events)
        timeline.save_lines(cluster, lines, username, self.now)
        self._store_cluster()
        snapshots.stage(cluster, self.snapshot)
        timer_is_due = cluster.due_at is not None and cluster.due_at <= self.now
        if self._evaluations:
            transaction.on_commit(partial(arrivals.announce, cluster.pk))
        # A worker that holds the lease looks for more work after it has given that up.
        if (self._evaluations or timer_is_due) and cluster.lease_until <= self.now:
            transaction.on_commit(partial(dispatch.wake_worker, cluster.pk))

    def _enqueue(self) -> None:
        waiting = self._change.waiting
        triggers = [] if self.cluster.is_mirror else self._change.triggers
        self.open_evaluations.load([*waiting, *(trigger.job for trigger in triggers)])
        for key in waiting:
            self.open_evaluations.follow_waiting(key, self.snapshot)
        for trigger in triggers:
            evaluation = self.open_evaluations.request(trigger, self.snapshot)
            if trigger.due_at is None:
                self._evaluations[trigger.job] = evaluation.evaluation_id
        self.open_evaluations.save()

    def _store_cluster(self) -> None:
        cluster = self.cluster
        if policy := self._change.policy:
            cluster.mode, cluster.policy_data = policy.mode, as_json(policy)
            cluster.policy_index = cluster.index
            cluster.save(update_fields=["mode", "policy_data", "policy_index"])
        queries.save_cluster_index(cluster)


@contextmanager
def cluster_lock(cluster: Cluster) -> Iterator[Cluster]:
    """Open a transaction in which nobody else writes to the cluster, and give its present row."""
    with transaction.atomic():
        row = queries.cluster_by_id(cluster.pk, lock=True)
        if row is None:
            raise access.NoSuchCluster(cluster.name)
        row.scope = cluster.scope
        yield row


@contextmanager
def cluster_write(
    cluster: Cluster,
    user: Actor,
    ability: Ability = Ability.OPERATE,
    *,
    allow_mirror: bool = False,
    namespace: str | None = None,
) -> Iterator[Write]:
    """Give `namespace` if the write asks for nothing beyond that one. A role there will then do."""
    access.require(user, ability, cluster, namespace)
    cluster = cluster.unscoped()
    if cluster.past:
        raise Refused("The past is read-only. Fork that moment to make changes.")
    if not allow_mirror:
        refuse_mirror(cluster)
    if not connection.in_atomic_block:
        snapshots.snapshot_of(cluster)  # a long load should not keep other writers waiting
    with cluster_lock(cluster) as row:
        write = Write(row, user)
        yield write
        write._store()


def refuse_mirror(cluster: Cluster) -> None:
    if cluster.is_mirror:
        raise Refused(
            f'"{cluster.name}" mirrors a Nomad cluster and is read-only.'
            " Fork it into a simulated cluster to make changes."
        )


def perform(
    cluster: Cluster,
    user: Actor,
    operation: Operation,
    action: str,
    target: JobKey | str,
    detail: str = "",
    ability: Ability = Ability.OPERATE,
) -> Outcome:
    """Apply one of the engine's operations, and note in the audit trail who asked for it."""
    namespace = None
    if isinstance(target, JobKey):
        access.require_job(cluster, target)
        namespace = target.namespace
    with cluster_write(cluster, user, ability, namespace=namespace) as write:
        change = operation(write.snapshot, write.now)
        subject = target if isinstance(target, JobKey) else None
        subject = next((key for key, _ in reversed(change.jobs)), subject)  # a launch's child
        if change:
            write.apply(change)
            write.audit(action, target, detail)
    return write.outcome(subject)


def _name(target: JobKey | str) -> str:
    if isinstance(target, str):
        return target
    plain = target.is_reservation or target.namespace == "default"
    return target.id if plain else f"{target.namespace}/{target.id}"
