"""The facts that a step may expect. Each `fact_` method is one, under the rest of its name."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from conformance.machines import Json
from conformance.replay.cluster import Cluster
from conformance.replay.state import State, delay_left, index_of, is_live

PLANNED = ("Place", "Stop", "Ignore", "InPlaceUpdate", "DestructiveUpdate", "Canary", "Preemptions")
KEYED = ("by", "most_per")  # facts that take a key, such as node or version


def differences(cluster: Cluster, state: State, expect: Json) -> Iterator[str]:
    for subject, wanted in expect.items():
        facts = Facts(cluster, state, subject)
        if not facts.exists() and not cluster.plan and wanted != {"status": "absent"}:
            yield f"{subject}: there is no such job or group"
            continue
        for name, expected in wanted.items():
            fact = getattr(facts, f"fact_{name}")
            actual = {key: fact(key) for key in expected} if name in KEYED else fact()
            if actual != expected:
                yield f"{subject} {name}: expected {expected!r}, actual {actual!r}"


class Facts:
    """What is true of "job", "job.group" or "*". A job includes the jobs that it launched."""

    def __init__(self, cluster: Cluster, state: State, subject: str) -> None:
        self.cluster, self.state = cluster, state
        self.job, _, self.group = subject.partition(".")
        self.jobs = [j for j in state.jobs if self.job in ("*", j["ID"], j["ParentID"])]
        ids = {job["ID"] for job in self.jobs}
        self.evaluations = [e for e in state.evaluations if e["JobID"] in ids]
        earlier = {evaluation["ID"] for evaluation in cluster.before.evaluations}
        self.new_evaluations = [e for e in self.evaluations if e["ID"] not in earlier]
        self.all = [a for a in state.allocations if a["JobID"] in ids and self.has(a["TaskGroup"])]
        self.live = [a for a in self.all if is_live(a)]

    def has(self, group: str) -> bool:
        return self.group in ("", group)

    def of_groups(self, by_group: Json | None) -> list[Json]:
        return [value for group, value in (by_group or {}).items() if self.has(group)]

    def summaries(self) -> list[Json]:
        return [s for job in self.jobs for s in self.of_groups(job["JobSummary"]["Summary"])]

    def exists(self) -> bool:
        return self.job == "*" or bool(self.all or self.summaries())

    def count(self, field: str, value: str) -> int:
        return sum(allocation[field] == value for allocation in self.all)

    def reasons(self, field: str) -> set[str]:
        """Why placements failed in the plan or the evaluations that this step made."""
        sources = [self.cluster.plan, *self.new_evaluations]
        failures = [f for source in sources for f in self.of_groups(source.get("FailedTGAllocs"))]
        return {reason for failure in failures for reason in failure[field] or {}}

    def tasks(self) -> list[tuple[str, Json]]:
        return [
            (a["NodeID"], task)
            for a in self.live
            for task in a["AllocatedResources"]["Tasks"].values()
        ]

    def ports(self) -> list[tuple[str, str, int]]:
        return [
            (a["NodeID"], port["HostIP"], port["Value"])
            for a in self.live
            for port in a["AllocatedResources"]["Shared"]["Ports"] or []
        ]

    def fact_live(self) -> int:
        return len(self.live)

    def fact_on(self) -> list[str]:
        return sorted(self.cluster.label(allocation, "node") for allocation in self.live)

    def fact_by(self, name: str) -> dict[str, int]:
        return dict(Counter(self.cluster.label(allocation, name) for allocation in self.live))

    def fact_most_per(self, name: str) -> int:
        return max(self.fact_by(name).values(), default=0)

    def fact_names(self) -> list[str]:
        return sorted(allocation["Name"] for allocation in self.live)

    def fact_indexes(self) -> list[int]:
        return sorted(map(index_of, self.live))

    def fact_kept(self) -> int:
        earlier = {allocation["ID"] for allocation in self.cluster.before.allocations}
        return sum(allocation["ID"] in earlier for allocation in self.live)

    def fact_total(self) -> int:
        return len(self.all)

    def fact_evicted(self) -> int:
        return self.count("DesiredStatus", "evict")

    def fact_stopped(self) -> int:
        return self.count("DesiredStatus", "stop")

    def fact_lost(self) -> int:
        return self.count("ClientStatus", "lost")

    def fact_unknown(self) -> int:
        return self.count("ClientStatus", "unknown")

    def fact_failed(self) -> int:
        return self.count("ClientStatus", "failed")

    def fact_complete(self) -> int:
        return self.count("ClientStatus", "complete")

    def fact_queued(self) -> int:
        return sum(summary["Queued"] for summary in self.summaries())

    def fact_blocked(self) -> bool:
        return any(evaluation["Status"] == "blocked" for evaluation in self.evaluations)

    def fact_delayed(self) -> bool:
        return any(delay_left(evaluation) for evaluation in self.new_evaluations)

    def fact_exhausted(self) -> list[str]:
        return sorted({name.split(":")[0] for name in self.reasons("DimensionExhausted")})

    def fact_filtered(self) -> list[str]:
        return sorted(self.reasons("ConstraintFiltered"))

    def fact_status(self) -> str:
        return next((job["Status"] for job in self.jobs if job["ID"] == self.job), "absent")

    def fact_version(self) -> Any:
        return self.cluster.server.request("GET", f"/v1/job/{self.job}")["Version"]

    def fact_children(self) -> int:
        return sum(job["ParentID"] == self.job for job in self.jobs)

    def fact_deployment(self) -> Any:
        return self.state.deployment(self.job)["Status"]

    def fact_ports(self) -> list[int]:
        return sorted(number for _, _, number in self.ports())

    def fact_distinct_ports(self) -> int:
        return len(set(self.ports()))

    def fact_distinct_cores(self) -> int:
        return len({(n, core) for n, t in self.tasks() for core in t["Cpu"]["ReservedCores"] or []})

    def fact_distinct_devices(self) -> int:
        return len({i for _, t in self.tasks() for d in t["Devices"] or [] for i in d["DeviceIDs"]})

    def fact_device_models(self) -> list[str]:
        return sorted({d["Name"] for _, task in self.tasks() for d in task["Devices"] or []})

    def fact_memory_max(self) -> int:
        return sum(task["Memory"]["MemoryMaxMB"] for _, task in self.tasks())

    def fact_plan(self) -> dict[str, int]:
        groups = self.of_groups(self.cluster.plan["Annotations"]["DesiredTGUpdates"])
        totals = {kind: sum(group[kind] for group in groups) for kind in PLANNED}
        return {kind: total for kind, total in totals.items() if total}

    def fact_plan_unplaced(self) -> int:
        failures = self.of_groups(self.cluster.plan["FailedTGAllocs"])
        return sum(failure["CoalescedFailures"] + 1 for failure in failures)

    def fact_plan_evicts(self) -> dict[str, int]:
        victims = self.cluster.plan["Annotations"]["PreemptedAllocs"] or []
        return dict(Counter(victim["JobID"] for victim in victims))
