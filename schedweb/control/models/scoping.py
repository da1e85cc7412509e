"""Reading rows for someone who may know of only some namespaces.

`Model.objects.filter(cluster=cluster)` is the one way in. If that cluster has a scope, the query
gives only the rows in it, each without the names of other work. A model that does not say which
rows those are refuses.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Manager, Model, Q, QuerySet
from django.db.models.query import ModelIterable

from schedweb.domain.scope import Scope

M = TypeVar("M", bound=Model)

NEEDS_WHOLE_CLUSTER = "This takes a role in the whole cluster."


def in_scope(scope: Scope) -> Q:
    """Tests the column `namespace`."""
    return _matching(scope.granted) & (_matching(scope.within) if scope.within else Q())


def _matching(patterns: tuple[str, ...]) -> Q:
    """By a regular expression, since SQLite's LIKE ignores case."""
    found = Q(namespace__in=[each for each in patterns if "*" not in each])
    if globs := ["[^/]*".join(map(re.escape, p.split("*"))) for p in patterns if "*" in p]:
        found |= Q(namespace__regex=f"^({'|'.join(globs)})$") & ~Q(namespace="")
    return found


class _ScopedRows(ModelIterable):  # type: ignore[type-arg]
    def __iter__(self) -> Iterator[Any]:
        cluster = self.queryset.scoped_cluster  # type: ignore[attr-defined]
        aliases = cluster.aliases
        for row in super().__iter__():
            row.cluster, row.aliases = cluster, aliases
            if row.get_deferred_fields().intersection(row.MAY_NAME_OTHERS):
                vars(row).update(dict.fromkeys(row.MAY_NAME_OTHERS, ""))  # or they load as stored
            else:
                row.make_anonymous()
            yield row


class ClusterRows(QuerySet[M]):
    """The queries of every table whose rows belong to a cluster."""

    scoped_cluster: Any = None

    def filter(self, *tests: Any, **columns: Any) -> Self:
        rows, cluster = super().filter(*tests, **columns), columns.get("cluster")
        return rows if getattr(cluster, "scope", None) is None else rows.for_reader_of(cluster)

    def for_reader_of(self, cluster: Any) -> Self:
        """For a query that finds its cluster some other way, such as by primary keys."""
        if cluster is None or cluster.scope is None:
            return self
        model: Any = self.model
        if (visible := model.visible_in(cluster.scope)) is None:
            raise PermissionDenied(NEEDS_WHOLE_CLUSTER)
        rows = super().filter(visible)
        rows.scoped_cluster, rows._iterable_class = cluster, _ScopedRows
        return rows

    def values(self, *names: Any, **expressions: Any) -> Any:
        self._refuse_stored_text(names)
        return super().values(*names, **expressions)

    def values_list(self, *names: Any, **options: Any) -> Any:
        self._refuse_stored_text(names)
        return super().values_list(*names, **options)

    def _refuse_stored_text(self, names: tuple[Any, ...]) -> None:
        if self.scoped_cluster and (not names or len(searchable(self, names)) < len(names)):
            raise PermissionDenied(NEEDS_WHOLE_CLUSTER)

    def _clone(self) -> Self:
        clone: Self = super()._clone()  # type: ignore[misc]
        if self.scoped_cluster:
            clone.scoped_cluster = self.scoped_cluster
        return clone


class ScopedManager(Manager[M]):
    def get_queryset(self) -> QuerySet[M]:
        return ClusterRows(self.model, using=self._db)


def searchable(rows: QuerySet[Any], columns: Iterable[str]) -> list[str]:
    """Without those whose stored text the reader is not shown, as a match would give it away."""
    hidden = rows.model.MAY_NAME_OTHERS if getattr(rows, "scoped_cluster", None) else ()
    return [name for name in columns if name not in hidden]


def same_reader(rows: QuerySet[M]) -> QuerySet[M]:
    """All of that table that the reader of `rows` may see, in which to look up primary keys."""
    every = rows.model._default_manager.all()
    if isinstance(rows, ClusterRows) and isinstance(every, ClusterRows):
        return every.for_reader_of(rows.scoped_cluster)
    return every
