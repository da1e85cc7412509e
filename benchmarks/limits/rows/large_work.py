"""An evaluation that runs out of time is seen, is retried, and is committed in parts under load."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import fleet
from benchmarks.limits.trial import Trial
from benchmarks.served import API, Served

SLOW = 'spread { attribute = "${meta.rack}" }\nconstraint { distinct_hosts = true }'
LIMIT = "SCHEDWEB_EVALUATION_SECONDS"
PATIENCE_SECONDS = 300


def run(trial: Trial) -> None:
    served, count = trial.serve(**{LIMIT: "0.000001"}), trial.size(4900)
    served.import_nodes(trial.size(5000))
    served.api.post(f"{API}jobs/", json={"hcl": fleet.job_text("large", count, 100, 100, SLOW)})
    _until(served, "evaluations/?status=failed", 1)
    checked = trial.site.run("check")
    trial.expect("`check` reports it", checked.returncode == 1 and "out of time" in checked.stdout)

    trial.site.environment[LIMIT] = f"{0.5 * trial.scale:g}"  # still too short for all of it
    decider = trial.processes[-1]
    decider.stop()
    decider.start()
    done = threading.Event()

    def keep_busy() -> None:
        while not done.wait(0.05):
            served.api.get(f"{API}nodes/")

    with ThreadPoolExecutor() as threads:
        readers = [threads.submit(keep_busy) for _ in range(4)]
        try:
            _until(served, "allocations/?status=running", count)
        finally:
            done.set()
    for reader in readers:
        reader.result()
    running = served.count("allocations/?status=running")
    trial.expect(f"{running:,} of {count:,} run", running == count)
    parts = served.api.get("/v1/evaluations", params={"filter": 'TriggeredBy == "partial-plan"'})
    trial.expect(f"in {len(parts.json()) + 1} parts", len(parts.json()) > 0)
    trial.expect("`check` finds nothing", trial.site.run("check").returncode == 0)


def _until(served: Served, route: str, count: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while served.count(route) < count and time.monotonic() < deadline:
        time.sleep(0.2)
