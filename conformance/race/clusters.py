"""The clusters that the workloads start from."""

from conformance.machines import Json
from conformance.race.jobs import GB, Job, rule
from conformance.race.run import Run, require

RACKS = 60
SPARE = 500  # MHz and MB that no background job can use, so that system jobs fit everywhere
SIZES = {  # class: MHz, MB, GPUs, share of the cluster
    "small": (20_000, 32 * GB, 0, 35),
    "medium": (40_000, 128 * GB, 0, 40),
    "large": (80_000, 256 * GB, 0, 20),
    "gpu": (160_000, 512 * GB, 8, 5),
}
UNIQUE = ["network.ip-address", "storage.volume", "storage.bytesfree", "advertise.address"]


def fleet(run: Run) -> list[Json]:
    """Describe a mixed cluster, with 40 attributes a node."""
    descriptions = []
    for i in range(run.size):
        (size,) = run.random.choices(list(SIZES), [share for *_, share in SIZES.values()])
        cpu, memory, gpus, _ = SIZES[size]
        rack = i % RACKS
        attributes = {
            "kernel.version": run.random.choice(["5.15.0", "6.1.0", "6.8.0"]),
            "cpu.numcores": str(cpu // 2500),
            "cpu.totalcompute": str(cpu),
            "memory.totalbytes": str(memory << 20),
            **{f"unique.{name}": f"{name}-{i}" for name in UNIQUE},
            **{f"platform.feature{n}": f"{size}-{n}" for n in range(24)},
        }
        descriptions.append({
            "name": f"node-{i}", "class": size, "datacenter": f"dc{rack % 3}",
            "cpu": cpu + SPARE, "cores": cpu // 2500, "memory": memory + SPARE,
            "attributes": attributes,
            "meta": {"rack": f"r{rack}", "disk": "hdd" if rack % 4 == 0 else "ssd"},
            "devices": [{"id": "nvidia/gpu/A100", "count": gpus}] if gpus else [],
        })  # fmt: skip
    return descriptions


def busy_cluster(run: Run, descriptions: list[Json] | None = None) -> None:
    """Add the mixed cluster and take about 30% of it, with one large allocation for each node."""
    run.add(descriptions or fleet(run))
    for i in range(50):
        units = (4, 8, 8, 16, 32)[i % 5]
        memory = units * run.random.choice([1, 2, 3]) * GB
        run.place(Job(f"background-{i}", run.size // 50, units * 1000, memory, gpus=int(i == 4)))


def fill(run: Run, node_class: str, pieces: list[tuple[int, int, int]]) -> None:
    """Put each (MHz, MB, priority) on every node of a class, so that both sides start alike."""
    count = sum(node["NodeClass"] == node_class for node in run.nodes.values())
    extra = rule("node.class", "=", node_class) + "constraint { distinct_hosts = true }"
    for i, (cpu, memory, priority) in enumerate(pieces):
        job = Job(f"{node_class}-{i}", count, cpu, memory, 0, "batch", priority, extra=extra)
        require(run.place(job), f"{job.name} was not placed")


def allow_preemption(run: Run) -> None:
    preemption = {"ServiceSchedulerEnabled": True}
    config = {"SchedulerAlgorithm": "binpack", "PreemptionConfig": preemption}
    run.server.request("POST", "/v1/operator/scheduler/configuration", config)
