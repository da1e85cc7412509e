"""The rollout of one version of a job."""

from typing import Literal

from schedweb.domain.job import JobKey
from schedweb.domain.value import Value

DeploymentStatus = Literal["running", "paused", "successful", "failed", "cancelled"]


class Progress(Value, frozen=True):
    """One group's part in a deployment."""

    desired: int
    desired_canaries: int = 0
    promoted: bool = False
    placed: int = 0
    healthy: int = 0
    unhealthy: int = 0
    deadline: float | None = None  # when it fails, unless another allocation turns healthy

    @property
    def awaits_promotion(self) -> bool:
        return self.desired_canaries > 0 and not self.promoted


class Deployment(Value, frozen=True):
    """Follows the health of one version's allocations, group by group."""

    id: str
    job: JobKey
    version: int
    created_at: float
    groups: dict[str, Progress]
    status: DeploymentStatus = "running"
    reason: str = ""  # why it failed or was cancelled

    @property
    def active(self) -> bool:
        return self.status in ("running", "paused")
