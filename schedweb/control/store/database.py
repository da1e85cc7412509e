"""What the ORM has no words for. Temporary home while callers move."""

from schedweb.control.store.sql import chunks, consistent_read, unsynced_write

__all__ = ["chunks", "consistent_read", "unsynced_write"]
