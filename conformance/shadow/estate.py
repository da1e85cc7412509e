"""A random cluster with a past. Room is ample or plainly lacking, so sampling changes no answer."""

import random
import time
import uuid
from collections.abc import Iterator

from conformance import machines
from conformance.machines import Json
from conformance.shadow import jobs
from conformance.shadow.cluster import Cluster
from conformance.shadow.jobs import Job

ZONES = "abc"
NAMESPACES = ("prod", "prod-eu", "locked")
TOO_MUCH_MEMORY = 200_000
CRASHING = (
    Job("crash-booked", extra=jobs.rescheduled_after("1h")),
    Job("crash-final", extra=jobs.never_rescheduled()),
    Job("crash-replaced", extra=jobs.rescheduled_after("5s")),
    Job("crash-killed", extra=jobs.rescheduled_after("1h")),
)


class Estate:
    """Fills a Nomad with namespaces, three zones of nodes, four odd nodes, volumes and jobs."""

    def __init__(self, cluster: Cluster, rng: random.Random) -> None:
        self.cluster, self.rng = cluster, rng
        self.nodes_in: dict[str, list[str]] = {}  # names, by zone
        self.sick_zone = rng.choice(ZONES)  # its CSI plugins are unhealthy
        self.good_zones = [zone for zone in ZONES if zone != self.sick_zone]

    def build(self) -> None:
        for name in NAMESPACES:
            limits = {"DisabledTaskDrivers": ["exec"]} if name == "locked" else None
            self.cluster.post(f"namespace/{name}", {"Name": name, "Capabilities": limits})
        preemption = {"PreemptionConfig": {"ServiceSchedulerEnabled": True}}
        self.cluster.post("operator/scheduler/configuration", preemption)
        self.cluster.nomad.add_nodes([node for zone in ZONES for node in self._zone_nodes(zone)])
        self.cluster.nomad.add_nodes(_odd_nodes())

    def run_jobs(self) -> None:
        for job in (*self._varied_jobs("old"), *CRASHING):
            self.cluster.run(job)
        self.cluster.run(Job("lowly", count=2, memory=3000, priority=10, datacenter="tight"))
        is_old = self.cluster.nomad.agent.release < (1, 8)
        wait = 'max_client_disconnect = "6h"' if is_old else 'disconnect { lost_after = "6h" }'
        extra = jobs.rescheduled_after("5s") + wait
        self.cluster.run(Job("disconnected", count=2, datacenter="edge", extra=extra))

    def live_a_while(self) -> None:
        """An eviction, a silent node, crashes, and rollouts that fail for want of room."""
        cluster = self.cluster
        cluster.run(Job("urgent", memory=6000, priority=90, datacenter="tight"))
        cluster.disconnect(machines.node_id("edge"))
        for allocation in cluster.allocations():
            if cluster.jobs[allocation["JobID"]] in CRASHING:
                event = _termination(out_of_memory=allocation["JobID"] == "crash-killed")
                cluster.nomad.report(allocation, "failed", [event])
        cluster.run(Job("failed-rollout", memory=TOO_MUCH_MEMORY, extra=""))
        apart = "constraint { distinct_hosts = true }"
        cluster.run(Job("failed-half-rollout", count=20, extra=apart))
        for deployment in cluster.get("deployments?namespace=prod"):
            route = f"deployment/fail/{deployment['ID']}?namespace=prod"
            cluster.post(route, {"DeploymentID": deployment["ID"]})
        time.sleep(6)  # the shorter reschedule delay
        cluster.settle()

    def candidates(self) -> list[Job]:
        """Jobs to plan. Their volumes are registered, and they are not."""
        return [
            *self._varied_jobs("new"),
            Job("new-no-namespace", "prdo"),
            Job("new-allowed-driver", "locked"),
            Job("new-disabled-driver", "locked", driver="exec"),
            Job("new-unequal-cores", cpu=f"cores = {self.rng.choice([4, 5])}", datacenter="hybrid"),
        ]

    def _zone_nodes(self, zone: str) -> list[Json]:
        shape = {"datacenter": "main", "cpu": 32_000, "memory": 65_536, "meta": {"zone": zone}}
        nodes = machines.expand([{"name": zone, "count": self.rng.randint(3, 5), **shape}])
        self.nodes_in[zone] = [node["Name"] for node in nodes]
        for node in nodes[1:]:  # the first has no plugin
            topology = {"Segments": {"zone": zone}}
            place = {"ID": node["Name"], "MaxVolumes": 25, "AccessibleTopology": topology}
            plugin = {"PluginID": "disks", "Healthy": zone != self.sick_zone, "NodeInfo": place}
            node["CSINodePlugins"] = {"disks": plugin}
        return nodes

    def _varied_jobs(self, tag: str) -> Iterator[Job]:
        """One job of each kind, named for that kind. About half can be placed."""
        rng, add_volume = self.rng, self.cluster.add_volume
        home, other = rng.sample(NAMESPACES[:2], 2)

        def stateful(kind: str, volume: str) -> Job:
            return Job(f"{tag}-{kind}", home, extra=jobs.csi_volume(volume), volume=volume)

        yield Job(f"{tag}-plain", home, rng.randint(1, 6))
        yield Job(f"{tag}-huge", home, memory=TOO_MUCH_MEMORY)
        yield Job(f"{tag}-huge-batch", home, 2, TOO_MUCH_MEMORY, kind="batch", extra="")
        yield Job(f"{tag}-pinned", home, 2, extra=jobs.on_meta("zone", rng.choice(ZONES)))
        yield Job(f"{tag}-typo", home, extra=jobs.on_meta("zoen", "a"))
        for zone in self.good_zones:
            yield stateful(f"csi-{zone}", add_volume(f"{tag}-{zone}", home, zone))
        yield stateful("csi-taken", f"old-{rng.choice(self.good_zones)}")
        yield stateful("csi-missing", "misspelt")
        yield stateful("csi-sick", add_volume(f"{tag}-sick", home, self.sick_zone))
        yield stateful("csi-no-zone", add_volume(f"{tag}-far", home, "d"))
        yield stateful("csi-foreign", add_volume(f"{tag}-foreign", other, self.good_zones[0]))
        for index in range(2):
            add_volume(f"{tag}-shard[{index}]", home, rng.choice(self.good_zones))
        shards = jobs.csi_volume(f"{tag}-shard", per_alloc=True)
        yield Job(f"{tag}-csi-shards", home, rng.choice([2, 3]), extra=shards)
        yield Job(f"{tag}-dynamic-volume", home, datacenter="dynamic", extra=jobs.host_volume("db"))


def _odd_nodes() -> list[Json]:
    """Each is alone in a datacenter of its own name."""
    names = ("edge", "tight", "hybrid", "dynamic")
    nodes = machines.expand([{"name": name, "datacenter": name} for name in names])
    *_, hybrid, dynamic = nodes
    cores = [{"ID": i, "Grade": i < 2, "BaseSpeed": 3000 if i < 2 else 1000} for i in range(6)]
    topology = {"Nodes": b"\0", "Distances": [b"\n"], "Cores": cores}
    hybrid["NodeResources"]["Processors"] = {"Topology": topology}
    del hybrid["NodeResources"]["Cpu"]
    # A dynamic host volume that no namespace holds.
    dynamic["HostVolumes"] = {"db": {"Name": "db", "Path": "/srv/db", "ID": str(uuid.uuid4())}}
    return nodes


def _termination(out_of_memory: bool) -> Json:
    """The task event that a client sends when a task has exited."""
    code = 137 if out_of_memory else 1
    details = {"exit_code": str(code), "oom_killed": str(out_of_memory).lower()}
    return {"Type": "Terminated", "Time": time.time_ns(), "ExitCode": code, "Details": details}
