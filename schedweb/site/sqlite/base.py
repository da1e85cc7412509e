"""SQLite lets a blocked writer sleep and retry, for up to 100 ms at a time. A lock in the process
hands over at once, so every transaction takes that first.
"""

import threading
from functools import lru_cache

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_write_lock = threading.Lock()


@lru_cache(maxsize=256)
def _with_question_marks(query: str) -> str:
    return base.FORMAT_QMARK_REGEX.sub("?", query).replace("%%", "%")


class Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: list[str] | None = None) -> str:
        """Cached, because rewriting a statement takes longer than SQLite takes to run it."""
        if param_names is None:
            return _with_question_marks(query)
        return super().convert_query(query, param_names=param_names)


class DatabaseWrapper(base.DatabaseWrapper):
    _holds_lock = False

    def create_cursor(self, name: str | None = None) -> Cursor:
        cursor: Cursor = self.connection.cursor(factory=Cursor)
        return cursor

    def _start_transaction_under_autocommit(self) -> None:
        if not _write_lock.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self._holds_lock = True
        try:
            with self.cursor() as cursor:  # left open, it would keep a closed connection's locks
                cursor.execute("BEGIN IMMEDIATE")
        except BaseException:
            self._release_lock()
            raise

    def commit(self) -> None:
        super().commit()  # if this fails, a rollback follows
        self._release_lock()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self._release_lock()

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._release_lock()

    def _release_lock(self) -> None:
        if self._holds_lock:
            self._holds_lock = False
            _write_lock.release()
