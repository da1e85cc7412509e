"""What a server lists through Nomad's API at one moment."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from conformance.machines import Json
from conformance.servers import Server

ACTIVE = ("pending", "running")


@dataclass
class State:
    evaluations: list[Json] = field(default_factory=list)
    allocations: list[Json] = field(default_factory=list)
    jobs: list[Json] = field(default_factory=list)
    deployments: list[Json] = field(default_factory=list)

    @classmethod
    def read(cls, server: Server) -> Self:
        """Evaluations come first, so that the rest shows the work of any that has finished."""
        paths = ("evaluations", "allocations?resources=true", "jobs", "deployments")
        return cls(*(server.request("GET", f"/v1/{path}") for path in paths))

    def deployment(self, job: str) -> Json:
        """The job's latest."""
        own = [deployment for deployment in self.deployments if deployment["JobID"] == job]
        none = {"ID": "none", "Status": "none"}
        return max(own, key=lambda d: (d["JobVersion"], d["CreateIndex"]), default=none)

    def is_busy(self) -> bool:
        return any(e["Status"] == "pending" and not delay_left(e) for e in self.evaluations)

    def fingerprint(self) -> set[tuple[object, ...]]:
        """Differs between two states if anything has moved."""
        statuses = {(item["ID"], item["Status"]) for item in self.evaluations + self.deployments}
        fields = ("ID", "DesiredStatus", "ClientStatus", "JobVersion")
        return statuses | {tuple(a[name] for name in fields) for a in self.allocations}


def is_live(allocation: Json) -> bool:
    return allocation["DesiredStatus"] == "run" and allocation["ClientStatus"] in ACTIVE


def index_of(allocation: Json) -> int:
    return int(allocation["Name"].rpartition("[")[2].removesuffix("]"))


def delay_left(evaluation: Json) -> float:
    """The seconds until a delayed evaluation is due, or 0."""
    until = evaluation.get("WaitUntil")
    if until is None or evaluation["Status"] != "pending":
        return 0
    return max((datetime.fromisoformat(until) - datetime.now(UTC)).total_seconds(), 0)
