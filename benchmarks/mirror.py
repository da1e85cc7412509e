"""What a mirror's refresh costs: `python -m benchmarks.mirror [--small]`.

It fills a real Nomad server on loopback, and mirrors it into a new SQLite database.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from schedweb.formats.inventory import read_inventory
from schedweb.formats.nomad.connection import Connection
from schedweb.formats.nomad.node_documents import node_document
from tests.nomad_server import NomadServer, nomad_server

RUNS = 3
GROUP_SIZE = 100
JOB = """job "web" {
  update { max_parallel = 0 }
  group "app" {
    task "main" {
      driver = "docker"
      config { image = "app" }
      resources { memory = 1500 }
    }
  }
}"""


def fill(nomad: NomadServer, nodes: int) -> int:
    """Register the nodes, and jobs with ten allocations for each. Return how many those are."""
    inventory = f'node "n" {{\n count = {nodes}\n cpu = 8000\n memory = 20000\n}}'
    documents = [node_document(node) for node in read_inventory(inventory.encode()).nodes]
    for document in documents:
        del document["NodeResources"]["Processors"]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(nomad.register_document, documents))
    job = nomad.call("PUT", "jobs/parse", {"JobHCL": JOB, "Canonicalize": True})
    job["TaskGroups"][0]["Count"] = GROUP_SIZE
    for number in range(nodes * 10 // GROUP_SIZE):
        nomad.call("PUT", "jobs", {"Job": job | dict.fromkeys(("ID", "Name"), f"web-{number}")})
    while nomad.call("GET", "evaluations?status=pending&per_page=1"):
        time.sleep(1)
    summaries = (one["JobSummary"]["Summary"]["app"] for one in nomad.call("GET", "jobs"))
    return sum(summary["Starting"] for summary in summaries)


def report(name: str, work: Callable[[], object], before: Callable[[], object], runs: int) -> None:
    elapsed, cpu = [], []
    for _ in range(runs):
        before()
        started, cpu_started = time.perf_counter(), time.process_time()
        work()
        elapsed.append(time.perf_counter() - started)
        cpu.append(time.process_time() - cpu_started)
    print(f"{name:44}{statistics.median(elapsed):9.2f}{statistics.median(cpu):9.2f}", flush=True)


def measure(nomad: NomadServer) -> None:
    from schedweb.control.models import Mirror
    from schedweb.control.services.mirror_refresh import mirror_import
    from tests.mirroring import refresh_mirrors

    counts = iter(range(GROUP_SIZE + 1, 2 * GROUP_SIZE))
    node_ids = iter([node["ID"] for node in nomad.call("GET", f"nodes?per_page={RUNS}")])

    def scale() -> None:
        nomad.call("PUT", "job/web-0/scale", {"Count": next(counts), "Target": {"Group": "app"}})
        nomad.settle()

    def cordon() -> None:
        nomad.call("PUT", f"node/{next(node_ids)}/eligibility", {"Eligibility": "ineligible"})

    def refresh(changed_jobs: set[str] | None) -> None:
        refresh_mirrors(changed_jobs)
        if failure := Mirror.objects.get().failure:
            raise SystemExit(failure)

    connection = Connection(nomad.address)
    first = partial(mirror_import, name="prod", connection=connection, interval=30)
    print(f"{'':44}{'seconds':>9}{'cpu':>9}")
    report("The first import", first, tuple, 1)
    report("A poll, when nothing has changed", partial(refresh, None), tuple, RUNS)
    report("After the event of one more allocation", partial(refresh, {"web-0"}), scale, RUNS)
    report("After the event of one ineligible node", partial(refresh, set()), cordon, RUNS)
    report("A poll, after one more allocation", partial(refresh, None), scale, RUNS)


def main() -> None:
    from schedweb.cli.startup import start_django

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="100 nodes instead of 5,000")
    nodes = 100 if parser.parse_args().small else 5000
    with tempfile.TemporaryDirectory() as home, nomad_server() as nomad:
        os.environ["SCHEDWEB_HOME"] = home
        for variable in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(variable, None)
        start_django()
        nomad.http.timeout = 120
        print(f"{nodes:,} nodes and {fill(nomad, nodes):,} allocations")
        measure(nomad)


if __name__ == "__main__":
    main()
