"""Finding a cluster's rows by the names that people and scripts know them by."""

import re
from typing import TypeVar

from django.db.models import Q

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


def containing(field: str, text: str) -> Q:
    """In any case. SQLite's LIKE knows the cases of ASCII letters only."""
    lookup, value = ("icontains", text) if text.isascii() else ("iregex", re.escape(text))
    return Q(**{f"{field}__{lookup}": value})
