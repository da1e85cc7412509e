"""A large, mixed and busy cluster, the same for a given size."""

import itertools
import random
import uuid

from msgspec.structs import replace

from schedweb.domain.job import Job
from schedweb.domain.node import DeviceGroup, Node
from schedweb.engine.operations.simulation import Simulation
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.jobspec import job_source, read_job

GB = 1024
RACKS = 100
ALLOCATIONS_PER_NODE = 10
BACKGROUND_JOBS = 200
SHAPES = {  # class: MHz, MB, GPUs, share of the cluster
    "small": (20_000, 32 * GB, 0, 35),
    "medium": (40_000, 128 * GB, 0, 40),
    "large": (80_000, 256 * GB, 0, 20),
    "gpu": (160_000, 512 * GB, 8, 5),
}
JOB = """\
job "{name}" {{
  group "app" {{
    count = {count}
    {extra}
    network {{
      port "http" {{}}
    }}
    task "main" {{
      driver = "docker"
      config {{
        image = "app:1"
      }}
      resources {{
        cpu    = {cpu}
        memory = {memory}
      }}
    }}
  }}
}}
"""


def nodes(count: int) -> list[Node]:
    """Four shapes in 100 racks and 3 datacenters, with 40 attributes each."""
    chance = random.Random(count)
    classes = chance.choices(list(SHAPES), [share for *_, share in SHAPES.values()], k=count)
    return [_node(number, node_class) for number, node_class in enumerate(classes)]


def job_text(name: str, count: int, cpu: int, memory: int, extra: str = "") -> str:
    """`extra` is HCL for the group."""
    return JOB.format(name=name, count=count, cpu=cpu, memory=memory, extra=extra)


def job(name: str, count: int, cpu: int, memory: int, extra: str = "") -> Job:
    return read_job(job_source(job_text(name, count, cpu, memory, extra))).job


def background(node_count: int) -> list[str]:
    """Job files that make ten allocations for each node, and take about half of the cluster."""
    chance = random.Random(node_count)
    count = max(node_count * ALLOCATIONS_PER_NODE // BACKGROUND_JOBS, 1)
    sizes = (chance.randrange(500, 4000, 50) for _ in range(BACKGROUND_JOBS))
    return [
        job_text(f"service-{number}", count, cpu, cpu * chance.choice([1, 2, 3, 4]))
        for number, cpu in enumerate(sizes)
    ]


def busy_cluster(node_count: int, now: float) -> Simulation:
    simulation = Simulation(Snapshot().apply(Change.of(*nodes(node_count))), now)
    for text in background(node_count):
        simulation.submit(read_job(job_source(text)).job)
    return Simulation(simulation.snapshot, now)


def filled(snapshot: Snapshot, now: float) -> Snapshot:
    """A busy cluster with more such jobs, up to the first that does not fit."""
    simulation = Simulation(snapshot, now)
    for number, text in enumerate(itertools.cycle(background(len(snapshot.nodes)))):
        simulation.submit(replace(read_job(job_source(text)).job, id=f"more-{number}"))
        if simulation.snapshot.waiting:
            break
    return simulation.snapshot


def _node(number: int, node_class: str) -> Node:
    cpu, memory, gpus, _ = SHAPES[node_class]
    name, rack = f"node-{number:05}", number % RACKS
    attributes = {f"platform.feature{n}": f"{node_class}-{n}" for n in range(34)}
    attributes |= {f"unique.serial{n}": f"{name}-{n}" for n in range(4)}
    attributes |= {"kernel.name": "linux", "kernel.version": f"6.{number % 3}.0"}
    gpu_ids = tuple(f"{name}-gpu{n}" for n in range(gpus))
    return Node(
        str(uuid.uuid5(uuid.NAMESPACE_DNS, name)),
        name,
        cpu,
        memory,
        disk=500 * GB,
        datacenter=f"dc{rack % 3}",
        node_class=node_class,
        cores=tuple(range(cpu // 2500)),
        core_mhz=2500,
        attributes=attributes,
        meta={"rack": f"r{rack}", "disk": "hdd" if rack % 4 == 0 else "ssd"},
        drivers={"docker": True},
        devices=(DeviceGroup("nvidia", "gpu", "A100", gpu_ids),) if gpus else (),
    )
