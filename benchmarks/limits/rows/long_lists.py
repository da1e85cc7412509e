"""Whole lists of 107,000 allocations and 10,000 nodes are sent in flat memory."""

import time

import httpx

from benchmarks import fleet
from benchmarks.limits.trial import Trial
from benchmarks.served import PAGES

JOBS = 20
MOST_MEGABYTES = 30


def run(trial: Trial) -> None:
    served, nodes, each = trial.serve(), trial.size(10_000), trial.size(107_000 // JOBS)
    served.import_nodes(nodes)
    for number in range(JOBS):
        served.run(fleet.job_text(f"service-{number}", each, cpu=500, memory=512))
    browser, allocations = served.browser(), JOBS * each
    # A new server has little freed memory that a list could fill unnoticed.
    served.server.stop()
    served.server.start()
    browser.get(PAGES)  # loads the snapshot, as background work would in the middle of a list

    def read(client: httpx.Client, route: str, mark: bytes, rows: int) -> tuple[float, float]:
        """Return the seconds to the first part, and to the last."""
        trial.forget_peaks()
        before, cpu, started = trial.megabytes(), trial.cpu_seconds(), time.monotonic()
        with client.stream("GET", route) as answer:
            first, body = time.monotonic() - started, answer.read()
        last = time.monotonic() - started
        trial.expect(f"{route} has {body.count(mark):,} rows", body.count(mark) == rows)
        trial.at_most("  the server grew by", trial.megabytes() - before, MOST_MEGABYTES, "MB")
        trial.note("  cpu", trial.cpu_seconds() - cpu, "s")
        return first, last

    trial.processes = [served.server]
    stub = b'"CreateIndex"'
    first, last = read(served.api, "/v1/allocations", stub, allocations)
    trial.at_most(f"  its first part, of all in {last:.1f} s, came after", first, last / 2, "s")
    read(served.api, "/v1/allocations?per_page=1000000&resources=true", stub, allocations)
    read(served.api, '/v1/allocations?filter=Name matches "service"', stub, allocations)
    read(served.api, "/v1/nodes?resources=true", stub, nodes)
    read(browser, f"{PAGES}allocations/?export=allocations", b"\n", allocations + 1)
