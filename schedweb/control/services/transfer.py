"""A whole cluster out to a folder's contents, and back in as a new cluster."""

import copy

from django.db import transaction
from msgspec.structs import replace

from schedweb.control import access
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster
from schedweb.control.selectors.clusters import cluster_get
from schedweb.control.services.clusters import cluster_create
from schedweb.control.services.journal import history_begin
from schedweb.control.services.takeover import state_take_over
from schedweb.control.store import database
from schedweb.control.store.journal_format import whole_change
from schedweb.control.store.load import load_with_history
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.write.transaction import Write, cluster_write
from schedweb.domain.policy import Policy
from schedweb.engine import Change
from schedweb.formats.folder import Contents


def cluster_export(*, cluster: Cluster, user: Actor) -> Contents:
    """Its state at one moment, with the job versions and ended allocations that are still kept.

    Of a past moment it is the snapshot, which has only those that could still bear on a decision.
    """
    access.require(user, Ability.READ_SOURCES, cluster)
    with database.consistent_read():
        row = cluster_get(user, cluster.name)
        change = whole_change(snapshot_of(cluster)) if cluster.past else load_with_history(row)
    return Contents(
        change, {"heartbeat_ttl": row.heartbeat_ttl, "retention_days": row.retention_days}
    )


def cluster_import(*, user: Actor, name: str, contents: Contents) -> Cluster:
    """A folder has no address to refresh from, so a mirror's comes back as a simulated cluster."""
    settings = (contents.change.policy or Policy()).settings | contents.settings
    if settings["mode"] == "mirror":
        settings["mode"] = "simulated"
    with transaction.atomic():
        cluster = cluster_create(user=user, name=name, settings=settings)
        with cluster_write(cluster, user) as write:
            _restore(write, copy.copy(contents.change))
            write.audit("cluster.import", name)
        history_begin(cluster)
    return write.cluster


def _restore(write: Write, change: Change) -> None:
    # The cluster was created with the settings, but not with what is known of its server.
    change.policy = replace(change.policy or Policy(), **write.snapshot.policy.settings)
    state_take_over(write, change)
