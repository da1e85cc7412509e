"""Finding a cluster's rows by their ids and names."""

import re
from typing import Any, TypeVar

from django.db.models import Q, QuerySet

from schedweb.control.models.clusters import Cluster, ClusterRow
from schedweb.control.store.queries import cluster_row
from schedweb.domain.errors import NotFound

R = TypeVar("R", bound=ClusterRow)


def row_get(model: type[R], cluster: Cluster, missing: str, **columns: str | int) -> R:
    """Raise `NotFound(missing)` if there is none."""
    if row := cluster_row(model, cluster, **columns):
        return row
    raise NotFound(missing)


def containing(field: str, text: str) -> Q:
    """In any case. SQLite's LIKE knows the cases of ASCII letters only."""
    lookup, value = ("icontains", text) if text.isascii() else ("iregex", re.escape(text))
    return Q(**{f"{field}__{lookup}": value})


def rows_at(rows: QuerySet[Any], keys: list[int]) -> list[Any]:
    """In the keys' order, less any row that has been deleted meanwhile."""
    found = rows.order_by().in_bulk(keys)
    return [found[key] for key in keys if key in found]
