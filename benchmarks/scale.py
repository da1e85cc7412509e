"""Time and memory of a whole server as its cluster grows, with ten allocations for each node.

`python -m benchmarks.scale [--small] [NODES ...]`. Linux only, since it reads /proc.
"""

import argparse
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks import fleet
from benchmarks.served import API, PAGES, Served, seconds
from tests.servers import Site

RUNS = 9
SSD = 'constraint {\n attribute = "${meta.disk}"\n value = "ssd"\n}'
EXAMPLE = Path(__file__).parent.parent / "examples" / "storefront.nomad.hcl"


def measure(site: Site, nodes: int) -> dict[str, float]:
    served = Served(site)
    figures = {"import the nodes, s": served.import_nodes(nodes)}
    figures["place the allocations, s"] = seconds(
        lambda: [served.run(text) for text in fleet.background(nodes)]
    )
    figures["allocations"] = served.count("allocations/")

    texts = [fleet.job_text(f"new-{run}", 10, 500 + run, 512, SSD) for run in range(RUNS)]
    browser = served.browser()
    asks: dict[str, Callable[[str], object]] = {
        "plan by the API, ms": lambda text: served.api.post(f"{API}plan/", json={"hcl": text}),
        "the editor's live plan, ms": lambda text: browser.post(
            f"{PAGES}editor/", data={"text": text}, headers={"Accept": "application/json"}
        ),
        "submit and decide, ms": served.run,
    }
    for name, ask in asks.items():
        figures[name] = 1000 * statistics.median(seconds(partial(ask, text)) for text in texts)
    figures["largest stored record, KB"] = largest_record(site, served) / 1000
    figures["server's peak memory, MB"] = served.peak_megabytes()

    served.server.stop()
    figures["start the server again, s"] = seconds(served.server.start)
    first = fleet.job_text("first", 10, 500, 512, SSD)
    figures["then the first decision, s"] = seconds(lambda: served.run(first))
    figures["then its peak memory, MB"] = served.peak_megabytes()
    return figures


def largest_record(site: Site, served: Served) -> int:
    """Of a group of ten that fits anywhere and one that fits nowhere, less the shared columns."""
    sizes = [(500, 512), (500, 600 * fleet.GB)]
    ids = [served.run(fleet.job_text(f"kept-{memory}", 10, cpu, memory)) for cpu, memory in sizes]
    query = "SELECT MAX(LENGTH(data)) FROM control_decisionrecord WHERE evaluation_id IN (?, ?)"
    with closing(sqlite3.connect(site.folder / "home" / "schedweb.sqlite3")) as database:
        return int(database.execute(query, ids).fetchone()[0])


def parse_seconds() -> float:
    command = [Path(sys.executable).with_name("schedweb"), "parse", EXAMPLE]
    return statistics.median(
        seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        for _ in range(RUNS)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodes", nargs="*", type=int, default=[1000, 10_000, 50_000])
    parser.add_argument("--small", action="store_true", help="only to see that it runs")
    options = parser.parse_args()
    columns = {}
    for nodes in [100] if options.small else options.nodes:
        with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
            columns[nodes] = measure(site, nodes)
    print(f"{'nodes':30}", *(f"{nodes:10,}" for nodes in columns))
    for name in next(iter(columns.values())):
        values = (figures[name] for figures in columns.values())
        print(f"{name:30}", *(f"{v:10,.{0 if v >= 100 else 2}f}" for v in values))
    print(f"schedweb parse, as a whole process: {parse_seconds():.2f} s")


if __name__ == "__main__":
    main()
