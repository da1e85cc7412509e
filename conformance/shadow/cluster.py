"""Acts as the operator and the machines of a real Nomad."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from conformance.machines import Json
from conformance.replay.state import ACTIVE, delay_left
from conformance.servers import Nomad, Refused
from conformance.shadow.jobs import Job
from tests.support import eventually

WRITER = {"AccessMode": "single-node-writer", "AttachmentMode": "file-system"}
_TAKE_CLAIM = {"Claim": 1}  # Nomad's numbers for a write claim, and for one that is ready to free
_FREE_CLAIM = {"Claim": 2, "State": 3}


class Cluster:
    """Each method that changes something returns once Nomad has acted on it."""

    def __init__(self, nomad: Nomad) -> None:
        self.nomad = nomad
        self.jobs: dict[str, Job] = {}
        self._silent: set[str] = set()

    def get(self, route: str) -> Any:
        return self.nomad.request("GET", f"/v1/{route}")

    def post(self, route: str, body: Json) -> Any:
        return self.nomad.request("POST", f"/v1/{route}", body)

    def allocations(self) -> list[Json]:
        return list(self.get("allocations?namespace=*"))

    def short_jobs(self) -> set[str]:
        wanted = (a for a in self.allocations() if a["DesiredStatus"] == "run")
        running = Counter(a["JobID"] for a in wanted if a["ClientStatus"] == "running")
        return {name for name, job in self.jobs.items() if running[name] < job.count}

    def would_run(self, job: Job) -> bool:
        route = f"job/{job.name}/plan?namespace={job.namespace}"
        body = {"Job": self.nomad.parse(job.hcl)}
        try:
            return not self.post(route, body)["FailedTGAllocs"]
        except Refused:
            return False

    def run(self, job: Job) -> None:
        self.jobs[job.name] = job
        self.post(f"jobs?namespace={job.namespace}", {"Job": self.nomad.parse(job.hcl)})
        self.settle()

    def stop(self, name: str) -> None:
        self.nomad.request("DELETE", f"/v1/job/{name}?namespace={self.jobs[name].namespace}")
        self.settle()
        del self.jobs[name]

    def add_volume(self, name: str, namespace: str, zone: str) -> str:
        volume = dict.fromkeys(("ID", "Name", "ExternalID"), name) | {
            "Namespace": namespace,
            "PluginID": "disks",
            "RequestedCapabilities": [WRITER],
            "RequestedTopologies": {"Required": [{"Segments": {"zone": zone}}]},
        }
        self.nomad.request("PUT", f"/v1/volume/csi/v?namespace={namespace}", {"Volumes": [volume]})
        return name

    def disconnect(self, node_id: str) -> None:
        self._silent.add(node_id)
        self.nomad.set_node_status(node_id, "disconnected")

    def lose(self, node_ids: Sequence[str]) -> None:
        self._set_eligibility(node_ids, "ineligible")  # or work moves to one that is about to go
        self._silent.update(node_ids)
        for node_id in node_ids:
            self.nomad.set_node_status(node_id, "down")
        time.sleep(1)
        self.settle()

    def drain(self, node_ids: Sequence[str], deadline: int) -> None:
        self._set_eligibility(node_ids, "ineligible")
        for node_id in node_ids:
            self.post(f"node/{node_id}/drain", {"DrainSpec": {"Deadline": deadline * 10**9}})

        def has_ended() -> bool:
            self.settle()
            return not any(node["Drain"] for node in self.get("nodes"))

        eventually(has_ended, deadline + 60)
        self.settle()

    def reopen(self, node_ids: Sequence[str]) -> None:
        self._set_eligibility(node_ids, "eligible")
        self.settle()

    def settle(self) -> None:
        """Play the machines until nothing moves."""
        quiet = 0
        for _ in range(400):
            time.sleep(0.05)
            is_busy = not all(map(delay_left, self.get("evaluations?namespace=*&status=pending")))
            quiet = 0 if self._run_machines(self.allocations()) or is_busy else quiet + 1
            if quiet == 3:
                return
        raise RuntimeError("Nomad never settled")

    def _run_machines(self, allocations: list[Json]) -> bool:
        """End what is unwanted, then start what is new. Say whether there was any."""
        heard = (a for a in allocations if a["NodeID"] not in self._silent)
        active = [a for a in heard if a["ClientStatus"] in ACTIVE]
        unwanted = [a for a in active if a["DesiredStatus"] != "run"]
        new = [a for a in active if (a["DesiredStatus"], a["ClientStatus"]) == ("run", "pending")]
        for allocation in unwanted:
            self._claim(allocation, _FREE_CLAIM)
            self.nomad.report(allocation, "complete")
        for allocation in new:
            self._claim(allocation, _TAKE_CLAIM)
            self.nomad.report(allocation, "running")
        return bool(unwanted or new)

    def _claim(self, allocation: Json, action: Json) -> None:
        if volume := self.jobs[allocation["JobID"]].volume:
            claim = {"VolumeID": volume, "AllocationID": allocation["ID"], **WRITER, **action}
            claim |= {"NodeID": allocation["NodeID"], "Namespace": allocation["Namespace"]}
            self.nomad.agent.call_as_node(allocation["NodeID"], "CSIVolume.Claim", claim)

    def _set_eligibility(self, node_ids: Sequence[str], eligibility: str) -> None:
        for node_id in node_ids:
            self.post(f"node/{node_id}/eligibility", {"Eligibility": eligibility})
