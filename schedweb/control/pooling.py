"""Sharing the sessions of a pooler such as PgBouncer, which has few and makes a new one cheap."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


def give_back_session() -> bool:
    """Return whether this thread had one of a pooler's to spare. Its next query takes another."""
    is_pooled = getattr(connection, "is_pooled", False)
    if not is_pooled or connection.connection is None or connection.in_atomic_block:
        return False
    connection.close()
    return True


@contextmanager
def session_lent() -> Iterator[None]:
    """For a wait on another process, which may need the session. No cursor may be open."""
    had_one = give_back_session()
    yield
    if had_one:
        connection.ensure_connection()  # now, since the next query may be made under a lock
