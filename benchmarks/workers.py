"""Evaluations a second on PostgreSQL and Redis, with one worker and with two.

The workers are held still while the queues of several clusters fill, and timed as they empty them.
So this is the rate of deciding and committing alone, with no requests beside it.
"""

import argparse
import os
import signal
import statistics
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from benchmarks import fleet
from schedweb.cli.startup import start_django
from tests.servers import Redis, Site, Worker

CLUSTERS = 4
ALLOCATIONS_PER_JOB = 3
TIMEOUT = 600  # seconds


def rate(workers: list[Worker], broker: Redis, nodes: int, jobs: int) -> float:
    """On new clusters, so that every measurement starts from the same state."""
    from schedweb.control import dispatch
    from schedweb.control.models import Cluster, Evaluation
    from schedweb.control.services.clusters import cluster_create
    from schedweb.control.services.jobs import job_submit
    from schedweb.control.services.nodes import nodes_register

    for worker in workers:
        worker.signal(signal.SIGSTOP)
    job, clusters = fleet.job("job", ALLOCATIONS_PER_JOB, cpu=500, memory=512), []
    for _ in range(CLUSTERS):
        cluster = cluster_create(user=None, name=f"c{Cluster.objects.count()}", settings={})
        clusters.append(cluster)
        nodes_register(cluster=cluster, user=None, machines=fleet.nodes(nodes))
        for number in range(jobs):
            job_submit(cluster=cluster, user=None, job=replace(job, id=f"job-{number}"))
    broker.flush()  # running workers would have consumed these messages as they came
    for cluster in clusters:
        dispatch.wake_worker(cluster.pk)

    evaluations, started = Evaluation.objects.filter(cluster__in=clusters), time.monotonic()
    for worker in workers:
        worker.signal(signal.SIGCONT)
    while evaluations.filter(status="pending").exists():
        assert time.monotonic() < started + TIMEOUT, "The queues did not empty."
        time.sleep(0.05)
    seconds = time.monotonic() - started
    placed = evaluations.filter(status="complete", placements=ALLOCATIONS_PER_JOB).count()
    assert placed == CLUSTERS * jobs, f"Only {placed} jobs were placed."
    time.sleep(0.5)  # for the workers to give up their leases before they are held again
    return placed / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="only to see that it runs")
    nodes, jobs, repeats = (20, 20, 1) if parser.parse_args().small else (200, 400, 3)
    print(f"{CLUSTERS} clusters of {nodes} nodes; in each, {jobs} jobs of {ALLOCATIONS_PER_JOB}")
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        site.use_postgres(durable=True)
        broker = site.use_redis()
        os.environ.update(site.environment)
        start_django()
        workers: list[Worker] = []
        for label in ("1 worker", "2 workers"):
            workers.append(site.worker())
            rate(workers, broker, nodes=10, jobs=5)  # to warm up
            rates = [rate(workers, broker, nodes, jobs) for _ in range(repeats)]
            spread = f"{min(rates):.0f} to {max(rates):.0f}"
            print(f"{label}: {statistics.median(rates):.0f} evaluations a second ({spread})")


if __name__ == "__main__":
    main()
