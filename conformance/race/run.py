"""Times the calls of one workload on one server, and checks that it did the work."""

import contextlib
import os
import random
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from conformance import machines, servers
from conformance.machines import Json
from conformance.race.jobs import PORT, Job

TIMEOUT = 300  # seconds


class Wrong(Exception):
    """The server did not do the work."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Wrong(problem)


@dataclass
class Result:
    walls: list[float] = field(default_factory=list)
    cpu: float = 0
    megabytes: float = 0
    quality: dict[str, tuple[int, int]] = field(default_factory=dict)  # name: figure, bound
    void: str = ""  # why the time does not count


class Run:
    """One workload on one server."""

    def __init__(self, server: servers.Server, size: int, seed: int) -> None:
        self.server, self.size, self.random = server, size, random.Random(seed)
        self.nodes: dict[str, Json] = {}
        self.jobs: dict[str, Job] = {}
        self.result = Result()

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        cpu, start = usage(self.server.pid)[0], time.perf_counter()
        yield
        self.result.walls.append(time.perf_counter() - start)
        self.result.cpu += usage(self.server.pid)[0] - cpu

    def add(self, descriptions: list[Json]) -> None:
        nodes = machines.expand(descriptions)
        self.server.add_nodes(nodes)
        self.nodes |= {node["ID"]: node for node in nodes}

    def parse(self, job: Job) -> Json:
        return {"Job": self.server.parse(job.hcl())}

    def submit(self, job: Job, body: Json) -> str:
        self.jobs[job.name] = job
        return str(self.server.request("POST", "/v1/jobs", body)["EvalID"])

    def place(self, job: Job, body: Json | None = None) -> bool:
        """Submit a job, wait for its evaluation and say whether all of it was placed."""
        path = f"/v1/evaluation/{self.submit(job, body or self.parse(job))}"
        for _ in polls():
            if (evaluation := self.server.request("GET", path))["Status"] != "pending":
                break
        require(evaluation["Status"] == "complete", f"{job.name}: {evaluation['Status']}")
        return not evaluation.get("FailedTGAllocs")

    def settle(self) -> None:
        for _ in polls():
            if not self.server.request(
                "GET", "/v1/evaluations?status=pending&per_page=1&namespace=*"
            ):
                return

    def check(self, whole: list[Job]) -> tuple[list[Json], list[Json]]:
        """Check every node, and that `whole` are fully placed. Return the live and the evicted."""
        listed = self.server.request("GET", "/v1/allocations?resources=true&task_states=false")
        live = [a for a in listed if a["DesiredStatus"] == "run" and a["ClientStatus"] != "lost"]
        used: Counter[tuple[str, str]] = Counter()
        held: Counter[tuple[str, object]] = Counter()
        for allocation in live:
            job, node = self.jobs[allocation["JobID"]], self.nodes[allocation["NodeID"]]
            given = allocation["AllocatedResources"]
            ports = [port["Value"] for port in given["Shared"].get("Ports") or []]
            gpus = [i for d in given["Tasks"]["task"].get("Devices") or [] for i in d["DeviceIDs"]]
            owned = {i["ID"] for d in node["NodeResources"]["Devices"] for i in d["Instances"]}
            require(len(ports) == job.extra.count(PORT), f"{job.name} lacks its port")
            require(len(owned.intersection(gpus)) == job.gpus, f"{job.name} lacks its GPUs")
            allowed = job.allows(node) and job.datacenter in ("*", node["Datacenter"])
            require(allowed and node["Status"] == "ready", f"{job.name} is on {node['Name']}")
            used.update({(node["ID"], "cpu"): job.cpu, (node["ID"], "memory"): job.memory})
            held.update((node["ID"], thing) for thing in ports + gpus)
            if job.kind == "system" or "distinct_hosts" in job.extra:
                held[node["ID"], job.name] += 1
        require(max(held.values(), default=1) == 1, "a node has a port, GPU or job twice")
        for (node_id, kind), amount in used.items():
            require(amount <= capacity(self.nodes[node_id])[kind], f"a node is over its {kind}")
        counts = Counter(allocation["JobID"] for allocation in live)
        for job in self.jobs.values():
            least = job.count if job in whole else 0
            found = counts[job.name]
            require(least <= found <= job.count, f"{job.name} has {found} of {job.count}")
        return live, [a for a in listed if a["DesiredStatus"] == "evict"]

    def check_all(self) -> list[Json]:
        return self.check(list(self.jobs.values()))[0]


def polls() -> Iterator[None]:
    """Pace a wait: pauses of 1 ms plus 3% of the time so far keep it both cheap and precise."""
    start = time.perf_counter()
    while (waited := time.perf_counter() - start) < TIMEOUT:
        yield
        time.sleep(0.001 + 0.03 * waited)
    raise Wrong(f"not done in {TIMEOUT} s")


def usage(pid: int) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes of a process and of the group that it leads."""
    ticks = kilobytes = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            if pid in (int(process.name), os.getpgid(int(process.name))):
                ticks += sum(map(int, (process / "stat").read_text().split(")")[-1].split()[11:15]))
                kilobytes += int((process / "status").read_text().split("VmHWM:")[1].split()[0])
    return ticks / os.sysconf("SC_CLK_TCK"), kilobytes / 1024


def capacity(node: Json) -> dict[str, int]:
    resources = node["NodeResources"]
    return {"cpu": resources["Cpu"]["CpuShares"], "memory": resources["Memory"]["MemoryMB"]}
