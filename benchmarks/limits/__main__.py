"""Run awkward shapes of work against schedweb, and exit with 1 if it misses any of its bounds."""

import argparse
import multiprocessing
import pkgutil
import signal
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.limits import rows
from benchmarks.limits.trial import Trial
from tests.servers import Site

ROWS = [module.name for module in pkgutil.iter_modules(rows.__path__)]


def run(name: str, options: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers end with it
    row = import_module(f"{rows.__name__}.{name}")
    print(f"{name}: {str(row.__doc__).splitlines()[0]}", flush=True)
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        trial = Trial(site, options.scale, options.postgres, timed=not options.untimed)
        row.run(trial)
        assert trial.checked, "The row has checked nothing."
        for process in trial.processes:
            if "Traceback" in process.output:
                trial.expect(f"a log holds a traceback:\n{process.output[-3000:]}", holds=False)
    sys.exit(int(bool(trial.missed)))


def passes(name: str, options: argparse.Namespace) -> bool:
    """In a process of its own, since Django is set up once and a peak of memory stays."""
    process = multiprocessing.get_context("fork").Process(target=run, args=(name, options))
    process.start()
    try:
        process.join()
    finally:
        process.terminate()
    return process.exitcode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.limits", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; default all")
    parser.add_argument("--scale", type=float, default=1, help="0.1 runs a tenth of each size")
    parser.add_argument("--postgres", action="store_true", help="with Redis, in place of SQLite")
    parser.add_argument("--untimed", action="store_true", help="show times, but do not bound them")
    options = parser.parse_args()
    if unknown := sorted(set(options.rows) - set(ROWS)):
        parser.error(f"there is no row {', '.join(unknown)}")
    if not options.scale > 0:
        parser.error("--scale must be above zero")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    failed = [name for name in options.rows or ROWS if not passes(name, options)]
    print(f"FAILED: {', '.join(failed)}" if failed else "ok")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
