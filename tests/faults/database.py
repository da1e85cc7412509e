"""A site's database as an outsider sees it: plain SQL, with none of schedweb's code in between."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import psycopg

UNREACHABLE = (psycopg.OperationalError, sqlite3.OperationalError)


def database_of(site):
    if url := site.environment["DATABASE_URL"]:
        return site.enter_context(closing(PostgresDatabase(url)))
    return SqliteDatabase(Path(site.environment["SCHEDWEB_HOME"], "schedweb.sqlite3"))


class PostgresDatabase:
    """One session, opened again after the server has restarted."""

    def __init__(self, url):
        self.url, self._session, self._lock = url, None, threading.Lock()

    def rows(self, statement, *values):
        with self._lock:
            try:
                return self._run(statement, values)
            except psycopg.OperationalError:
                self.close()
                return self._run(statement, values)

    def size(self):
        """Vacuuming stands in for autovacuum, which comes only once a minute."""
        self.rows("VACUUM")
        return self.rows("SELECT pg_database_size(current_database())")[0][0]

    def close(self):
        if self._session:
            self._session.close()
            self._session = None

    def _run(self, statement, values):
        self._session = self._session or psycopg.connect(self.url, autocommit=True)
        cursor = self._session.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []


class SqliteDatabase:
    """Read-only and never kept open, so that recovering from a crash is left to schedweb."""

    def __init__(self, path):
        self.path = path

    def rows(self, statement, *values):
        with closing(sqlite3.connect(f"file:{self.path}?mode=ro", uri=True, timeout=30)) as file:
            return file.execute(statement.replace("%s", "?"), values).fetchall()

    def size(self):
        return self.rows("PRAGMA page_count")[0][0] * self.rows("PRAGMA page_size")[0][0]

    def is_being_written(self):
        with closing(sqlite3.connect(self.path, timeout=0)) as file:
            try:
                file.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return True
        return False
