"""The Django admin. It saves nothing itself: every change is a call to a service."""

from django.contrib.admin import site

from schedweb.control.admin import (
    advice,
    alerts,
    allocations,
    clusters,
    jobs,
    nodes,
    records,
    users,
    volumes,
)
from schedweb.control.admin.rows import RowAdmin
from schedweb.control.store.tables import TABLES

__all__ = [
    "advice",
    "alerts",
    "allocations",
    "clusters",
    "jobs",
    "nodes",
    "records",
    "users",
    "volumes",
]

# A kind of state with no admin of its own gets a plain, read-only one.
for table in TABLES:
    if not site.is_registered(table.model):
        columns_shown = [*table.key, "cluster", "modified_at"]
        site.register(
            table.model, RowAdmin, list_display=columns_shown, search_fields=list(table.key)
        )
