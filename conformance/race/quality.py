"""Workloads that also measure how well the work is packed, and how little is evicted."""

import csv
import math
from collections import Counter
from itertools import accumulate
from pathlib import Path

from conformance.machines import Json
from conformance.race.clusters import allow_preemption, fill
from conformance.race.jobs import GB, Job
from conformance.race.run import Run, require

TRACE_FILES = ("openb_node_list_all_node.csv", "openb_pod_list_default.csv")


def pack(run: Run) -> None:
    """Feed mixed jobs to 300 equal nodes until one fails. The time is that to 60% load."""
    nodes, cpu, memory = 300, 32_000, 128 * GB
    run.add([{"name": "node", "count": nodes, "cpu": cpu, "memory": memory}])
    jobs = []
    for i in range(2000):
        (mhz,) = run.random.choices([500, 1000, 2000, 4000, 8000, 12_000], [4, 5, 5, 4, 2, 1])
        megabytes = mhz * run.random.choice([1, 2, 4, 4, 5, 8])
        jobs.append(Job(f"job-{i}", run.random.choice([1, 1, 2, 3, 5, 8, 12]), mhz, megabytes))
    cpus = accumulate(job.count * job.cpu / cpu for job in jobs)
    memories = accumulate(job.count * job.memory / memory for job in jobs)
    volumes = [max(pair) for pair in zip(cpus, memories, strict=True)]  # in nodes, so far
    early = jobs[: sum(volume <= 0.6 * nodes for volume in volumes)]
    bodies = [run.parse(job) for job in early]
    with run.timed():
        for job, body in zip(early, bodies, strict=True):
            run.place(job, body)
    in_use = len({allocation["NodeID"] for allocation in run.check_all()})
    failed = next(i for i in range(len(early), len(jobs)) if not run.place(jobs[i]))
    live, _ = run.check(jobs[:failed])
    most = sum(job.count for job in jobs[: 1 + sum(volume <= nodes for volume in volumes)])
    run.result.quality = {
        "nodes in use at 60% load": (in_use, math.ceil(volumes[len(early) - 1])),
        "placed before a failure": (len(live), most),
    }


def evict(run: Run) -> None:
    """Send 30 urgent jobs to 300 nodes that are exactly full of work of mixed size and priority."""

    def cut(cpu: int, memory: int) -> list[tuple[int, int, int]]:
        if cpu == 1000 or (cpu <= 8000 and run.random.random() < 0.55):
            return [(cpu, memory, run.random.choice([10, 20, 30]))]
        part = memory * run.random.choice([3, 4, 5]) // 8
        return cut(cpu // 2, part) + cut(cpu // 2, memory - part)

    for mix in (f"mix{i}" for i in range(12)):
        run.add([{"name": mix, "class": mix, "count": 25, "cpu": 32_000, "memory": 128 * GB}])
        fill(run, mix, cut(32_000, 128 * GB))
    allow_preemption(run)
    residents = [job for job in run.jobs.values() for _ in range(job.count)]
    urgent: list[Job] = []
    victims: list[Json] = []
    for i in range(30):
        cpu = run.random.choice([1000, 2000, 3000, 4000, 6000, 8000, 12_000])
        urgent.append(Job(f"urgent-{i}", 4, cpu, cpu * run.random.choice([2, 4, 5]), priority=90))
        body = run.parse(urgent[-1])
        with run.timed():
            run.place(urgent[-1], body)
        run.settle()
        _, victims = run.check(urgent)
        for victim in victims:
            if victim["ClientStatus"] == "pending":  # it holds its room until its node says so
                run.server.report(victim, "complete")
    lost = [run.jobs[victim["JobID"]] for victim in victims]
    cpu = sum(job.count * job.cpu for job in urgent)
    memory = sum(job.count * job.memory for job in urgent)
    largest_first = accumulate(sorted((job.cpu for job in residents), reverse=True))
    run.result.quality = {
        "victims": (len(lost), 1 + sum(freed < cpu for freed in largest_first)),
        "victims above priority 10": (sum(job.priority > 10 for job in lost), 0),
        "GHz evicted": (sum(job.cpu for job in lost) // 1000, cpu // 1000),
        "GB evicted": (sum(job.memory for job in lost) // GB, memory // GB),
    }


def trace(run: Run, folder: Path) -> None:
    """Replay a production GPU cluster.

    A thousandth of a core counts as 1 MHz, shares of a GPU are rounded up, and no pod leaves.
    Among each 250 consecutive pods, those of one size become one job.
    """
    hosts, pods = (
        list(csv.DictReader((folder / name).read_text().splitlines())) for name in TRACE_FILES
    )
    run.add([
        {
            "name": host["sn"], "cpu": int(host["cpu_milli"]), "memory": int(host["memory_mib"]),
            "devices": [{"id": f"nvidia/gpu/{host['model']}", "count": int(host["gpu"])}]
            if host["model"] else [],
        }
        for host in hosts
    ])  # fmt: skip
    shapes = [(int(p["cpu_milli"]), max(10, int(p["memory_mib"])), int(p["num_gpu"])) for p in pods]
    groups = Counter((i // 250, shape) for i, shape in enumerate(shapes))
    jobs = [Job(f"pods-{i}", count, *shape) for i, ((_, shape), count) in enumerate(groups.items())]
    bodies = [run.parse(job) for job in jobs]
    with run.timed():
        whole = [job for job, body in zip(jobs, bodies, strict=True) if run.place(job, body)]
    placed = [run.jobs[allocation["JobID"]] for allocation in run.check(whole)[0]]
    gpus = sum(int(host["gpu"]) for host in hosts)
    require(len(placed) > 0.75 * len(pods), f"only {len(placed)} pods were placed")
    run.result.quality = {
        "pods placed": (len(placed), min(len(pods), gpus + sum(not g for *_, g in shapes))),
        "pods of 2+ GPUs placed": (sum(j.gpus > 1 for j in placed), sum(g > 1 for *_, g in shapes)),
        "GPUs allocated": (sum(job.gpus for job in placed), gpus),
        "cores allocated": (sum(j.cpu for j in placed) // 1000, sum(s[0] for s in shapes) // 1000),
    }
