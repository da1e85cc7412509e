"""Runs pytest, with the arguments given, against a PostgreSQL server of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.servers import Postgres

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder)) as server:
        environment = os.environ | {"TEST_DATABASE_URL": server.url}
        sys.exit(subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]], env=environment))
