"""The fault run: `python -m tests.faults.run 1-20`. It exits 1 if any seed fails.

A seed fixes the requests, the order of the faults and their variants. It cannot fix the timing.
"""

import argparse
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from tests.faults.embedded import Embedded
from tests.faults.full_stack import FullStack
from tests.faults.trial import Result
from tests.servers import Site

LOGS = {"SCHEDWEB_LOG_LEVEL": "debug", "SCHEDWEB_LOG_FORMAT": "json"}


class Blanks(NamedTuple):
    """Databases with their tables and an admin's token. Each seed starts from copies."""

    home: str
    sqlite_token: str
    postgres: str
    postgres_token: str


@contextmanager
def blank_databases():
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        sqlite_token, postgres = site.token(), site.use_postgres()
        postgres_token = site.token()
        postgres.stop()
        yield Blanks(site.environment["SCHEDWEB_HOME"], sqlite_token, postgres.data, postgres_token)


def run_seed(seed, blanks, settings):
    result, started = Result(), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix=f"schedweb-faults-{seed}-"))
    for form in (FullStack, Embedded):
        (home := folder / form.__name__).mkdir()
        try:
            with Site(home, **LOGS, **settings) as site:
                form(site, blanks, seed, result).run()
        except Exception:
            result.problems.append(traceback.format_exc())
    worst, slowest = max(result.hits, key=itemgetter(1), default=("nothing", 0))
    outcome = f"FAILED (logs in {folder})" if result.problems else "ok"
    heading = (
        f"seed {seed}: {outcome}. {len(result.hits)} faults in {time.monotonic() - started:.0f} s;"
        f" work resumed within {slowest:.1f} s ({worst})"
    )
    print(heading, *dict.fromkeys(result.problems), sep="\n  ", flush=True)
    if not result.problems:
        shutil.rmtree(folder)
    return result


def summarize(results):
    waits = defaultdict(list)
    for hit, seconds in (hit for result in results for hit in result.hits):
        waits[hit].append(seconds)
    print(f"\n{'Fault':60}{'Hits':>5}{'Slowest to resume':>19}")
    for hit, seconds in sorted(waits.items()):
        print(f"{hit:60}{len(seconds):5}{max(seconds):17.1f} s")
    counts = sum((result.counts for result in results), Counter())
    print("\n" + ", ".join(f"{number:,} {what}" for what, number in counts.items()))
    print(f"{sum(not result.problems for result in results)} of {len(results)} seeds passed.")


def seeds(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=seeds, nargs="+", help="such as 7, or 1-20")
    parser.add_argument("--at-once", type=int, default=1, help="how many seeds run side by side")
    parser.add_argument("--lease", default="", help="seconds; a short one makes the run quicker")
    given = parser.parse_args()
    with blank_databases() as blanks, ProcessPoolExecutor(given.at_once) as pool:
        run = partial(run_seed, blanks=blanks, settings={"SCHEDWEB_LEASE_SECONDS": given.lease})
        results = list(pool.map(run, [seed for some in given.seeds for seed in some]))
    summarize(results)
    return int(any(result.problems for result in results))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers end with it
    sys.exit(main())
