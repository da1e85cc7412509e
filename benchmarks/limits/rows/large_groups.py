"""A rolling update of 2,000, and 10,000 with `per_alloc` volumes, cost in step with the count."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from benchmarks import fleet
from benchmarks.limits.trial import Trial
from schedweb.domain.job import Job

PER_ALLOC = 'volume "data" {\n type = "host"\n source = "data"\n per_alloc = true\n}'


def run(trial: Trial) -> None:
    trial.start_django()
    from schedweb.control.models import Cluster
    from schedweb.control.services.clusters import cluster_create
    from schedweb.control.services.jobs import job_submit
    from schedweb.control.services.nodes import nodes_register
    from schedweb.control.store.snapshots import snapshot_of
    from schedweb.control.worker.turn import work_until_idle

    machines = fleet.nodes(trial.size(1000))

    def cluster_with(name: str, volumes: int) -> Cluster:
        cluster = cluster_create(user=None, name=name, settings={})
        offering = [
            replace(node, volumes={f"data[{i}]": False for i in range(at, volumes, len(machines))})
            for at, node in enumerate(machines)
        ]
        nodes_register(cluster=cluster, user=None, machines=offering)
        return cluster

    def seconds_to_run(cluster: Cluster, job: Job) -> float:
        started = time.process_time()
        version = job_submit(cluster=cluster, user=None, job=job).job.version
        work_until_idle()
        seconds, count = time.process_time() - started, job.groups[0].count
        own = snapshot_of(cluster).allocations_of(job.key).values()
        running = sum(each.live and each.version == version for each in own)
        trial.expect(f"{running:,} of {count:,} run version {version}", running == count)
        return seconds

    def rolling_update(count: int) -> float:
        cluster = cluster_with(f"rolling-{count}", 0)
        seconds_to_run(cluster, fleet.job("web", count, 100, 100))
        return seconds_to_run(cluster, fleet.job("web", count, 101, 100))

    def per_alloc(count: int) -> float:
        job = fleet.job("shards", count, 100, 100, PER_ALLOC)
        return seconds_to_run(cluster_with(f"volumes-{count}", count), job)

    def compare(what: str, seconds: Callable[[int], float], count: int, times: int) -> None:
        """Ten times the count may cost that many `times` as much."""
        tenth = seconds(count // 10)
        trial.note(f"{what} of {count // 10:,}: cpu", tenth, "s")
        trial.at_most(f"{what} of {count:,}: cpu", seconds(count), times * tenth, "s")

    compare("rolling update", rolling_update, trial.size(2000), times=10)
    compare("per_alloc", per_alloc, trial.size(10_000), times=20)
