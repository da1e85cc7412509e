"""What the journal costs, and how long a past moment takes to open.

`python -m benchmarks.journal [--small] [NODES]`, in processor time on a new SQLite database.
"""

import argparse
import os
import tempfile
from unittest.mock import patch

from benchmarks import fleet
from schedweb.cli.startup import start_django, tune_interpreter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodes", nargs="?", type=int, default=5000)
    parser.add_argument("--small", action="store_true", help="only to see that it runs")
    options = parser.parse_args()
    nodes, repeats = (20, 6) if options.small else (options.nodes, fleet.BACKGROUND_JOBS)
    with tempfile.TemporaryDirectory() as home:
        os.environ["SCHEDWEB_HOME"] = home
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        start_django()
        from benchmarks.journal_costs import measure_causes, measure_opening, measure_writes

        tune_interpreter()
        with patch("schedweb.control.dispatch.send"):  # this thread does the work
            measure_writes(nodes, repeats)
            measure_opening()
            measure_causes()


if __name__ == "__main__":
    main()
