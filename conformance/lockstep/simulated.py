"""schedweb's side of a history: the engine in memory, which costs far less than a server."""

import json
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from conformance import machines
from conformance.lockstep.outcome import JOB, Live, Outcome
from conformance.machines import Json
from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import Job, JobKey, Source
from schedweb.domain.policy import Policy
from schedweb.engine.lifecycle import allocations, deployments, jobs, nodes
from schedweb.engine.operations.simulation import Simulation
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.formats.nomad.nodes import read_nodes
from schedweb.jobspec import read_job

KEY = JobKey("default", JOB)
START = 1_800_000_000.0
SHORT_DELAY = 6  # seconds, in which every reschedule that Nomad's side waits for falls due
MOST_ROUNDS = 50


class SimulatedCluster(Simulation):
    """Takes the steps of a history as `replay.Cluster` does, through the same `do_` names."""

    def __init__(self) -> None:
        empty = Change(policy=replace(Policy(), mode="reported"))
        super().__init__(Snapshot().apply(empty), START)
        self.versions: dict[int, Job] = {}
        self.down: set[str] = set()
        self.drained: set[str] = set()

    def play(self, step: Json) -> Outcome:
        refused = False
        try:
            for name in step.keys() - {"machines"}:
                action, value = getattr(self, f"do_{name}"), step[name]
                action(**value) if isinstance(value, dict) else action(value)
        except (Refused, NotFound):
            refused = True
        if machines_do := step.get("machines", True):
            self._run_machines(start=machines_do is True)
        job, deployment = self.snapshot.jobs.get(KEY), self.snapshot.deployments.get(KEY)
        return Outcome(
            version=job.version if job else -1,
            deployment=deployment.status if deployment else "none",
            live=tuple(sorted(map(_described, self._live()))),
            refused=refused,
        )

    def apply(self, change: Change) -> Change:
        whole = super().apply(change)
        if job := self.snapshot.jobs.get(KEY):
            self.versions[job.version] = job
        return whole

    def awaits_promotion(self) -> bool:
        deployment = self.snapshot.deployments.get(KEY)
        groups = deployment.groups.values() if deployment and deployment.active else ()
        return any(progress.awaits_promotion for progress in groups)

    def has_failures(self) -> bool:
        own = self.snapshot.allocations_of(KEY).values()
        return any(a.status == "failed" and a.desired == "run" for a in own)

    def do_run(self, hcl: str) -> None:
        self.apply(jobs.submit(self.snapshot, _read(hcl), self.now))

    def do_stop(self, job: str) -> None:
        self.apply(jobs.stop(self.snapshot, KEY, self.now))

    def do_scale(self, job: str, group: str, count: int) -> None:
        self.apply(jobs.scale(self.snapshot, KEY, group, count, self.now, strict=True))

    def do_revert(self, job: str, version: int) -> None:
        self.apply(jobs.revert(self.snapshot, self.versions[version], self.now))

    def do_reschedule(self, job: str) -> None:
        self.apply(jobs.reevaluate(self.snapshot, KEY, force_reschedule=True))

    def do_promote(self, job: str) -> None:
        self.apply(deployments.promote(self.snapshot, KEY))

    def do_pause(self, job: str) -> None:
        self.apply(deployments.pause(self.snapshot, KEY, True))

    def do_resume(self, job: str) -> None:
        self.apply(deployments.pause(self.snapshot, KEY, False))

    def do_fail(self, job: str) -> None:
        self.apply(deployments.fail(self.snapshot, KEY, self.now))

    def do_add_nodes(self, descriptions: list[Json]) -> None:
        added = read_nodes(json.dumps(machines.expand(descriptions)))
        self.apply(nodes.register(self.snapshot, added, self.now))

    def do_down(self, **labels: Any) -> None:
        node_id = self._chosen(**labels).node_id
        self.apply(nodes.set_status(self.snapshot, node_id, "down", self.now))
        self.down.add(node_id)

    def do_ready(self, name: str) -> None:
        while self.down:
            self.apply(nodes.set_status(self.snapshot, self.down.pop(), "ready", self.now))

    def do_drain(self, force: bool = False, **labels: Any) -> None:
        node_id = self._chosen(**labels).node_id
        self.apply(nodes.drain(self.snapshot, node_id, self.now, 0 if force else 3600))
        self.drained.add(node_id)

    def do_cancel_drain(self, name: str) -> None:
        while self.drained:
            self.apply(nodes.cancel_drain(self.snapshot, self.drained.pop()))

    def do_report(self, status: allocations.Report, count: int, **labels: Any) -> None:
        self._report(self._chosen(**labels), status)

    def _chosen(self, job: str, skip: int = 0, **labels: Any) -> Allocation:
        return [a for a in self._live() if _described(a) == Live(**labels)][skip]

    def _live(self) -> list[Allocation]:
        own = self.snapshot.allocations_of(KEY).values()
        return sorted((a for a in own if a.live), key=lambda a: (a.name, a.node_id))

    def _report(self, allocation: Allocation, status: allocations.Report) -> None:
        self.apply(allocations.report(self.snapshot, KEY, allocation.id, status, self.now))

    def _run_machines(self, start: bool) -> None:
        has_waited = False
        for _ in range(MOST_ROUNDS):
            self.run()
            present = [a for a in self.snapshot.allocations_of(KEY).values() if not a.ended]
            due = [a for a in present if not a.live or (start and a.healthy is None)]
            for allocation in due:
                self._report(allocation, "running" if allocation.live else "complete")
            if not due:
                if has_waited:
                    return
                self.advance(SHORT_DELAY)
                has_waited = True
        raise RuntimeError(f"schedweb still moves allocations after {MOST_ROUNDS} rounds")


def _described(allocation: Allocation) -> Live:
    return Live(allocation.group, allocation.version, allocation.status)


@lru_cache(maxsize=256)
def _read(hcl: str) -> Job:
    return read_job(Source(hcl)).job
