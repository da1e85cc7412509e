"""Rows into a `Change`, from which a snapshot is built or brought up to date."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

import msgspec

from schedweb.control.models import Cluster
from schedweb.control.models.jobs import shared_text, with_shared_text
from schedweb.control.store import sql
from schedweb.control.store.tables import JOB_VERSIONS, TABLES, Table
from schedweb.engine import Change, kinds

_BY_TOMBSTONE_KIND = {table.tombstone_kind: table for table in TABLES}


def load_all(cluster: Cluster) -> Change:
    """Whatever can still bear on a decision."""
    change = Change(policy=cluster.policy)
    for table in TABLES:
        loaded = table.loaded.format(cluster=cluster.pk)
        change.put(*_values(cluster, table, f"({table.live}) AND ({loaded})"))
    return change


def load_with_history(cluster: Cluster) -> Change:
    """Everything that is still kept, with older versions and ended allocations."""
    change = Change(policy=cluster.policy)
    for table in TABLES:
        change.put(*_values(cluster, table))
    return change


def load_since(cluster: Cluster, index: int) -> Change:
    """Whatever was written after `index`, which must not lie behind the cluster's horizon."""
    change = Change(policy=cluster.policy if cluster.policy_index > index else None)
    for kind, namespace, name in sql.fetch(
        "SELECT kind, namespace, name FROM control_tombstone"
        " WHERE cluster_id = %s AND modify_index > %s",
        cluster.pk,
        index,
    ):
        table = _BY_TOMBSTONE_KIND[kind]
        change.remove(table.kind, table.removal_key(namespace, name))
    for table in TABLES:
        change.put(*_values(cluster, table, "modify_index > %s", index))
    return change


def _values(
    cluster: Cluster, table: Table[kinds.V], condition: str = "TRUE", *values: int
) -> list[kinds.V]:
    """In the order of their creation, which is their order in the snapshot of their writer."""
    name = table.model._meta.db_table
    digest = "text_digest" if table is JOB_VERSIONS else "''"
    statement = f"SELECT id, data, {digest} FROM {name} WHERE cluster_id = %s AND {condition}"
    # This is nearly the order on disk. Without it SQLite reads by node, and seeks a lot.
    statement += " ORDER BY modify_index"
    decode: Callable[[str], Any] = msgspec.json.Decoder(table.kind.type).decode
    text = cache(partial(shared_text, cluster.pk))
    by_id = {
        id: with_shared_text(decode(data), text(digest)) if digest else decode(data)
        for id, data, digest in sql.stream(statement, cluster.pk, *values)
    }
    return cast(list[kinds.V], [by_id[id] for id in sorted(by_id)])
