"""Pointing the test's own thread at another database than the one that the tests share."""

import os
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from django.db import connections
from django.db.utils import ConnectionHandler

from schedweb.control.store import snapshots
from schedweb.site import environment


@contextmanager
def database_at(place):
    """`place` is the path of an SQLite file, or a DATABASE_URL."""
    url = f"sqlite:///{place}" if isinstance(place, Path) else place
    with patch.dict(os.environ, DATABASE_URL=url):
        settings = environment.database(Path(), longest_lock=60)
    usual, other = connections["default"], ConnectionHandler({"default": settings})["default"]
    connections["default"] = other
    snapshots._slot.cache_clear()  # they are kept by a cluster's id, which each database has anew
    try:
        yield
    finally:
        other.close()
        connections["default"] = usual
        snapshots._slot.cache_clear()
