"""Acts as the operator and the machines of one cluster on a real server."""

import base64
from typing import Any

from conformance import machines
from conformance.machines import Json
from conformance.replay.state import ACTIVE, State, index_of, is_live
from conformance.servers import Refused, Server

PREEMPTORS = {"service": "Service", "batch": "Batch", "system": "System", "sysbatch": "SysBatch"}
NOT_ACTIONS = {"expect", "machines", "refused"}


class Broken(Exception):
    """A scenario did not hold."""


class Cluster:
    """Each `do_` method is an action that a step may take, under the rest of its name."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.nodes: dict[str, Json] = {}  # short descriptions, by node id
        self.down: set[str] = set()
        self.reported: set[tuple[str, int]] = set()  # allocation id and job version
        self.drained: set[str] = set()
        self.plan: Json = {}  # the answer to this step's `plan`
        self.before = State()  # as this step began

    def act(self, step: Json, before: State) -> Refused | None:
        """Take the step's action, if it has one. Return the server's refusal of it."""
        actions = step.keys() - NOT_ACTIONS
        if len(actions) > 1:
            raise Broken(f"a step has at most one action, not {sorted(actions)}")
        self.before, self.plan = before, {}
        try:
            for name in actions:
                action, value = getattr(self, f"do_{name}"), step[name]
                action(**value) if isinstance(value, dict) else action(value)
        except Refused as refusal:
            if self.server.is_crash(refusal):
                raise
            return refusal
        return None

    def run_machines(self, state: State, start: bool = True) -> bool:
        """End what is unwanted, and `start` what is new or updated. Say whether there was any."""
        acted = False
        for allocation in state.allocations:
            version = (allocation["ID"], allocation["JobVersion"])
            if allocation["NodeID"] in self.down:
                continue
            if allocation["ClientStatus"] == "unknown":  # it ran on while its node was silent
                self.server.report(allocation, "running")
                acted = True
            if allocation["ClientStatus"] not in ACTIVE:
                continue
            if is_live(allocation) and (version in self.reported or not start):
                continue
            self.server.report(allocation, "running" if is_live(allocation) else "complete")
            self.reported.add(version)
            acted = True
        return acted

    def label(self, allocation: Json, key: str) -> str:
        """One of the labels below, or a meta of the allocation's node."""
        node = self.nodes[allocation["NodeID"]]
        labels = {
            "node": node["name"],
            "datacenter": node.get("datacenter", "dc1"),
            "group": allocation["TaskGroup"],
            "version": allocation["JobVersion"],
            "index": index_of(allocation),
            "client_status": allocation["ClientStatus"],
        }
        return str((node.get("meta", {}) | labels)[key])

    def do_run(self, hcl: str) -> None:
        self._post("jobs", {"Job": self.server.parse(hcl)})

    def do_plan(self, hcl: str) -> None:
        job = self.server.parse(hcl)
        self.plan = self._post(f"job/{job['ID']}/plan", {"Job": job})

    def do_stop(self, job: str) -> None:
        self.server.request("DELETE", f"/v1/job/{job}")

    def do_scale(self, job: str, group: str, count: int) -> None:
        self._post(f"job/{job}/scale", {"Target": {"Group": group}, "Count": count})

    def do_revert(self, job: str, version: int) -> None:
        self._post(f"job/{job}/revert", {"JobID": job, "JobVersion": version})

    def do_promote(self, job: str) -> None:
        self._post_to_deployment(job, "promote", All=True)

    def do_pause(self, job: str) -> None:
        self._post_to_deployment(job, "pause", Pause=True)

    def do_resume(self, job: str) -> None:
        self._post_to_deployment(job, "pause", Pause=False)

    def do_fail(self, job: str) -> None:
        self._post_to_deployment(job, "fail")

    def do_reschedule(self, job: str) -> None:
        self._post(f"job/{job}/evaluate", {"JobID": job, "EvalOptions": {"ForceReschedule": True}})

    def do_dispatch(self, job: str, meta: Json | None = None, payload: str = "") -> None:
        encoded = base64.b64encode(payload.encode()).decode()
        self._post(f"job/{job}/dispatch", {"JobID": job, "Meta": meta or {}, "Payload": encoded})

    def do_launch(self, job: str) -> None:
        self._post(f"job/{job}/periodic/force", {})

    def do_configure(
        self,
        preempt: tuple[str, ...] = ("system",),
        algorithm: str = "binpack",
        oversubscribe_memory: bool = False,
    ) -> None:
        switches = {f"{name}SchedulerEnabled": kind in preempt for kind, name in PREEMPTORS.items()}
        settings = {
            "PreemptionConfig": switches,
            "SchedulerAlgorithm": algorithm,
            "MemoryOversubscriptionEnabled": oversubscribe_memory,
        }
        self._post("operator/scheduler/configuration", settings)

    def do_add_nodes(self, descriptions: list[Json]) -> None:
        added = []
        for description in descriptions:
            single = {key: value for key, value in description.items() if key != "count"}
            for node in machines.expand([description], self.server.scope):
                self.nodes[node["ID"]] = single | {"name": node["Name"]}
                added.append(node)
        self.server.add_nodes(added)

    def do_update_node(self, name: str, **changes: Any) -> None:
        self.do_add_nodes([self.nodes[self._node_id(name)] | changes])

    def do_down(self, name: str = "", **holding: Any) -> None:
        node_id = self._node_id(name, **holding)
        self.server.set_node_status(node_id, "down")
        self.down.add(node_id)

    def do_disconnect(self, name: str = "", **holding: Any) -> None:
        node_id = self._node_id(name, **holding)
        self.server.set_node_status(node_id, "disconnected")
        self.down.add(node_id)

    def do_ready(self, name: str) -> None:
        for node_id in sorted(self.down) if name == "*" else [self._node_id(name)]:
            self.server.set_node_status(node_id, "ready")
            self.down.discard(node_id)

    def do_eligible(self, name: str) -> None:
        self._post(f"node/{self._node_id(name)}/eligibility", {"Eligibility": "eligible"})

    def do_ineligible(self, name: str) -> None:
        self._post(f"node/{self._node_id(name)}/eligibility", {"Eligibility": "ineligible"})

    def do_drain(
        self, node: str = "", force: bool = False, keep_system: bool = False, **holding: Any
    ) -> None:
        node_id = self._node_id(node, **holding)
        spec = {"Deadline": -1 if force else 3600 * 10**9, "IgnoreSystemJobs": keep_system}
        self._post(f"node/{node_id}/drain", {"DrainSpec": spec})
        self.drained.add(node_id)

    def do_cancel_drain(self, name: str) -> None:
        for node_id in sorted(self.drained) if name == "*" else [self._node_id(name)]:
            self._post(f"node/{node_id}/drain", {"DrainSpec": None, "MarkEligible": True})
        if name == "*":
            self.drained.clear()

    def do_report(self, job: str, status: str, count: int = 0, **labels: Any) -> None:
        """Report `count` of the live allocations that match, or all of them."""
        for allocation in self._matching(job, max(count, 1), **labels)[: count or None]:
            self.server.report(allocation, status)

    def _matching(self, job: str, at_least: int, skip: int = 0, **labels: Any) -> list[Json]:
        """The live allocations of a job and its children that have those labels, less `skip`."""
        family = {j["ID"] for j in self.before.jobs if job in ("*", j["ID"], j["ParentID"])}
        found = [
            allocation
            for allocation in self.before.allocations
            if allocation["JobID"] in family and is_live(allocation)
            if all(self.label(allocation, key) == str(value) for key, value in labels.items())
        ]
        if len(found) < skip + at_least:
            raise Broken(f"only {len(found)} live allocations of {job} match {labels}")
        return sorted(found, key=lambda a: (a["Name"], self.label(a, "node")))[skip:]

    def _node_id(self, name: str, job: str = "", **labels: Any) -> str:
        """The node of that name, or else that of the job's first allocation with those labels."""
        if job:
            return str(self._matching(job, 1, **labels)[0]["NodeID"])
        node_id = machines.node_id(name, self.server.scope)
        if node_id not in self.nodes:
            raise Broken(f"there is no node named {name}")
        return node_id

    def _post_to_deployment(self, job: str, action: str, **body: bool) -> None:
        deployment = self.before.deployment(job)["ID"]
        self._post(f"deployment/{action}/{deployment}", {"DeploymentID": deployment, **body})

    def _post(self, path: str, body: Json) -> Any:
        return self.server.request("POST", f"/v1/{path}", body)
