"""Play scenario files on schedweb or on Nomad. conformance/README.md has their format."""

import argparse
import sys
import textwrap
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from conformance import servers
from conformance.replay.cluster import Broken, Cluster
from conformance.replay.steps import play
from conformance.servers import Refused, Server

CASES = Path(__file__).parents[1] / "cases"

OpenCluster = Callable[[], AbstractContextManager[Server]]


def failure(path: Path, open_cluster: OpenCluster) -> str | None:
    """Play one scenario. If it does not hold, say where and why."""
    place = "start"
    try:
        scenario = tomllib.loads(path.read_text())
        if not scenario["steps"][-1].keys() & {"expect", "refused"}:
            raise Broken("the last step checks nothing")
        with open_cluster() as server:
            cluster = Cluster(server)
            cluster.do_add_nodes(scenario["nodes"])
            for number, step in enumerate(scenario["steps"], 1):
                place = f"{scenario['about']}\nstep {number} ({next(iter(step))})"
                play(cluster, step)
    except (Broken, Refused) as error:
        return f"{place}\n{error}"
    except Exception as error:  # a missing route or field fails this scenario, not the run
        return f"{place}\n{error!r}"
    return None


@contextmanager
def empty_clusters(against: str) -> Iterator[OpenCluster]:
    """Each scenario gets a Nomad of its own, or a cluster of its own in one schedweb."""
    if against == "nomad":
        yield servers.nomad
    else:
        with servers.schedweb() as server:
            yield lambda: nullcontext(server.new_cluster())


def scenario_files(paths: list[Path], against: str) -> Iterator[Path]:
    """Nomad gets the cases in `beyond/` wrong, so it plays one only if the file is named."""
    for path in paths:
        if path.is_dir():
            found = sorted(path.rglob("*.toml"))
            yield from (f for f in found if against != "nomad" or f.parent.name != "beyond")
        else:
            yield path


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.replay", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[CASES], metavar="FILE_OR_FOLDER")
    parser.add_argument("--against", choices=["schedweb", "nomad"], default="schedweb")
    parser.add_argument("--repeat", type=int, default=1, help="times that each must hold")
    parser.add_argument("--parallel", type=int, default=6, help="scenarios played at once")
    parser.add_argument("-k", default="", metavar="WORD", help="only paths that contain WORD")
    options = parser.parse_args()
    if min(options.repeat, options.parallel) < 1:
        parser.error("--repeat and --parallel must be at least 1")
    files = [f for f in scenario_files(options.paths, options.against) if options.k in str(f)]
    if not files:
        parser.error("no scenario file was found")

    with empty_clusters(options.against) as opener, ThreadPoolExecutor(options.parallel) as pool:

        def holds(file: Path) -> bool:
            for _ in range(options.repeat):
                if problem := failure(file, opener):
                    print(f"FAIL {file}\n{textwrap.indent(problem, ' ' * 5)}", flush=True)
                    return False
            return True

        held = sum(pool.map(holds, files))
    print(f"{held} of {len(files)} scenarios hold")
    return int(held < len(files))


if __name__ == "__main__":
    sys.exit(main())
