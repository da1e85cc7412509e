"""Finding one row of a cluster by the name that people and scripts know it by."""

from typing import TypeVar

from schedweb.control.models.clusters import Cluster, ClusterRow
from schedweb.control.store import sql
from schedweb.control.store.history import storable
from schedweb.domain.errors import NotFound

R = TypeVar("R", bound=ClusterRow)


def row_get(model: type[R], cluster: Cluster, missing: str, **columns: str | int) -> R:
    """Raise `NotFound(missing)` if there is none."""
    condition = "cluster_id = %s" + "".join(f" AND {name} = %s" for name in columns)
    values = [storable(v) if isinstance(v, str) else v for v in columns.values()]
    for row in sql.find(model, condition, cluster.pk, *values):
        row.cluster = cluster
        return row
    raise NotFound(missing)
