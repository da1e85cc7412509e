"""Keeping the journal: beginning a history, adding checkpoints, and dropping what is too old."""

import secrets
from contextlib import suppress

from django.db.models import Exists, OuterRef, Sum

from schedweb.control import clock
from schedweb.control.access import NoSuchCluster
from schedweb.control.models import Checkpoint, Cluster, JournalEntry
from schedweb.control.selectors.journal import first_position
from schedweb.control.store import database, job_texts, journal, queries
from schedweb.control.store.journal import Position
from schedweb.control.store.journal_format import pack_snapshot
from schedweb.control.store.past import rebuilt
from schedweb.control.store.snapshots import indexed_snapshot
from schedweb.control.write.transaction import cluster_lock
from schedweb.jobspec import MAPPING_VERSION

# A checkpoint is due when the entries since the last one weigh as much as it does, and this much.
# So checkpoints take no more room than entries, and opening a moment costs two loads at most.
LEAST_WEIGHT = 10_000
# Moving the history's start takes a checkpoint, so it waits for this share of the retention period.
PRUNING_SLACK = 0.02


def history_begin(cluster: Cluster) -> None:
    """Start the cluster's history with its present state, in place of any that it had."""
    with cluster_lock(cluster) as row:
        for model in (Checkpoint, JournalEntry):
            model.objects.filter(cluster=row).delete()
        job_texts.unshared(row).delete()
        packed = pack_snapshot(indexed_snapshot(row, locked=True).snapshot)
        journal.save_checkpoint(row.pk, Position(row.index, row.stamp, clock.now()), packed)


def begin_missing_histories() -> None:
    """For the clusters of a database or a backup from before there was a journal."""
    begun = Checkpoint.objects.filter(cluster=OuterRef("pk"))
    for cluster in Cluster.objects.exclude(Exists(begun)):
        history_begin(cluster)


def history_mark_restore(made_at: float) -> None:
    """Note in each journal that nothing is known of the time since the backup was made."""
    for cluster in Cluster.objects.all():
        with cluster_lock(cluster) as row:
            row.index, row.stamp = row.index + 1, secrets.token_hex(8)
            queries.save_cluster_index(row)
            JournalEntry.objects.create(
                cluster=row,
                **Position(row.index, row.stamp, clock.now())._asdict(),
                weight=journal.ENTRY_WEIGHT,
                mapping_version=MAPPING_VERSION,
                data=b"",
                action=journal.RESTORE,
                lost_since=made_at,
            )


def save_due_checkpoints() -> None:
    for cluster in Cluster.objects.all():
        if _is_checkpoint_due(cluster):
            with suppress(NoSuchCluster):  # deleted meanwhile
                checkpoint_save(cluster)


def _is_checkpoint_due(cluster: Cluster) -> bool:
    last = Checkpoint.objects.filter(cluster=cluster).defer("data").order_by("-index").first()
    if last is None:
        return False
    if last.mapping_version < MAPPING_VERSION:  # or each opening would derive its jobs again
        return True
    since = JournalEntry.objects.filter(cluster=cluster, index__gt=last.index)
    weight: int = since.aggregate(weight=Sum("weight", default=0))["weight"]
    return weight >= max(last.weight, LEAST_WEIGHT)


def checkpoint_save(cluster: Cluster) -> None:
    """Of the present state. It is packed without the lock, so that no write waits for that."""
    current = indexed_snapshot(cluster)
    upto = JournalEntry.objects.filter(cluster=cluster, index__lte=current.index).defer("data")
    last = upto.order_by("-index").first()
    position = Position(last.index, last.stamp, last.at) if last else first_position(cluster)
    packed = pack_snapshot(current.snapshot)
    with cluster_lock(cluster):
        if position.index >= first_position(cluster).index:
            journal.save_checkpoint(cluster.pk, position, packed)


def history_prune(cluster: Cluster, cutoff: float) -> int:
    """Move the history's start up to the cutoff. Return how many rows were deleted."""
    entries = JournalEntry.objects.filter(cluster=cluster)
    slack = PRUNING_SLACK * (clock.now() - cutoff)
    if not entries.filter(at__lt=cutoff - slack).exists():
        return 0
    last = entries.filter(at__lte=cutoff).defer("data").latest("at", "index")
    deleted = 0
    if last.index > first_position(cluster).index:
        packed = pack_snapshot(rebuilt(cluster.pk, last.index))
        with cluster_lock(cluster):
            if last.index > first_position(cluster).index:  # unless another process has passed it
                journal.save_checkpoint(
                    cluster.pk, Position(last.index, last.stamp, last.at), packed
                )
                earlier = Checkpoint.objects.filter(cluster=cluster, index__lt=last.index)
                deleted += earlier.delete()[0]
    # Nothing reads these any more. They go in parts, so that writes can come between.
    texts = job_texts.unshared(cluster).filter(last_index__lt=last.index)
    for unread in (entries.filter(index__lte=last.index), texts):
        for ids in database.chunks(unread.values_list("pk", flat=True)):
            with cluster_lock(cluster):
                deleted += unread.filter(pk__in=ids).delete()[0]
    return deleted
