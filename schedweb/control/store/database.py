"""What the ORM has no words for. Temporary home while callers move."""

from django.db import connection

from schedweb.control.store import sql
from schedweb.control.store.sql import chunks, consistent_read, unsynced_write

__all__ = ["chunks", "consistent_read", "unsynced_write"]


def allow_idle_transaction() -> None:
    """Exempt the open transaction from PostgreSQL's limit on pauses between statements."""
    if connection.vendor == "postgresql":
        sql.execute("SET LOCAL idle_in_transaction_session_timeout = 0")


def integrity_faults() -> list[str]:
    if connection.vendor != "sqlite":
        return []  # PostgreSQL has no such check without an extension
    return [line for (line,) in sql.fetch("PRAGMA quick_check") if line != "ok"]
