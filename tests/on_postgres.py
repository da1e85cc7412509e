"""Runs the tests that use the `db` fixture on a PostgreSQL server of its own.

It passes its arguments to pytest, and is also the pytest plugin that selects those tests.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.servers import Postgres


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if "db" in item.fixturenames]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder)) as server:
        command = [sys.executable, "-m", "pytest", "-p", "tests.on_postgres", *sys.argv[1:]]
        sys.exit(subprocess.call(command, env=os.environ | {"TEST_DATABASE_URL": server.url}))
