"""Removing a volume. They are added by importing an inventory."""

from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.selectors.volumes import VolumeStatus, volume_get
from schedweb.control.write.transaction import Outcome, cluster_write
from schedweb.domain.errors import Conflict
from schedweb.domain.volume import VolumeKey
from schedweb.engine import Change, kinds
from schedweb.explain.words import listing


def volume_remove(*, cluster: Cluster, user: Actor, key: VolumeKey) -> Outcome:
    if cluster.scope:
        volume_get(cluster, key)  # another namespace's is not found
    with cluster_write(cluster, user, namespace=key.namespace) as write:
        status = VolumeStatus.of(write.snapshot, volume_get(cluster, key).value)
        require_unused(status)
        change = Change()
        change.remove(kinds.VOLUMES, key)
        write.apply(change)
        write.audit("volume.remove", status.name, status.where)
    return write.outcome()


def require_unused(status: VolumeStatus) -> None:
    """A claim that outlasts its allocation does not count, or nothing could ever free it."""
    if names := [h.name for h in status.holders if h.allocation and not h.allocation.ended]:
        raise Conflict(
            f"The volume {status.name} is in use by {listing(names, limit=5)}."
            " Stop what holds it, and then remove it."
        )
