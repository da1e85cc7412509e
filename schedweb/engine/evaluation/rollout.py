"""The rules of a rollout, each stated once.

The reconcilers ask which version an allocation gets and how many may be replaced now.
`lifecycle.deployments` asks when the deadline runs, when the rollout is done, and whether it has a
step to take, which is its only reason to ask for an evaluation.
"""

import math
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.deployment import Deployment, Progress
from schedweb.domain.job import Group, Job, UpdatePolicy
from schedweb.engine.evaluation.reconcile.rescheduling import next_reschedule
from schedweb.engine.state.snapshot import Snapshot

# A simulated rollout takes about this many evaluations at most. Each reads the whole group.
MOST_EVALUATIONS = 100


def deployment_of(snapshot: Snapshot, job: Job) -> Deployment | None:
    """The deployment of that very version, whatever has become of it."""
    latest = snapshot.deployments.get(job.key)
    return latest if latest and latest.version == job.version else None


class Rollout:
    """One group's way to its job's newest version.

    `progress` is the group's part in the version's deployment. A reconciler sets it when it starts
    one. The allocations that the methods take are the group's current ones.
    """

    def __init__(self, snapshot: Snapshot, job: Job, group: Group) -> None:
        self._snapshot, self.job, self.group = snapshot, job, group
        self.policy = group.update or UpdatePolicy()
        own = deployment_of(snapshot, job)
        self._has_succeeded = own is not None and own.status == "successful"
        self.deployment = None if self._has_succeeded else own
        self.progress = self.deployment.groups.get(group.name) if self.deployment else None

    @property
    def is_halted(self) -> bool:
        """Whether its deployment is paused, has failed or was cancelled."""
        return self.deployment is not None and self.deployment.status != "running"

    @property
    def awaits_promotion(self) -> bool:
        return self.progress is not None and self.progress.awaits_promotion

    @property
    def is_held(self) -> bool:
        """Whether the newest version may spread no further, except as canaries."""
        return self.is_halted or self.awaits_promotion

    @property
    def needs_canaries(self) -> bool:
        """Whether replacing an allocation must wait for a promotion."""
        promoted = self._has_succeeded or (self.progress is not None and self.progress.promoted)
        return self.policy.canary > 0 and not promoted

    def is_on_trial(self, canary: Allocation) -> bool:
        """Whether a canary's deployment can still promote it."""
        deployment = self.deployment
        return bool(deployment and deployment.active and canary.deployment_id == deployment.id)

    def version_after(self, previous: Allocation) -> Job:
        """The version of an allocation's replacement: the newest, or while held the one it ran."""
        if not self.is_held:
            return self.job
        ran = self._snapshot.job_version(previous.job, previous.version)
        # A mirror may never have seen that version.
        return self._with_group(ran) or self._stable() or self.job

    def version_beside(self, allocations: Iterable[Allocation]) -> Job:
        """The version for a node that a system group has not covered before."""
        older = [a for a in allocations if a.version != self.job.version and not a.canary]
        if older:
            return self.version_after(max(older, key=lambda allocation: allocation.version))
        return (self.awaits_promotion and self._stable()) or self.job

    def is_outdated(self, allocation: Allocation) -> bool:
        """Whether the rollout has yet to update it. One that has failed needs the fix most."""
        if allocation.version == self.job.version or allocation.desired != "run":
            return False
        differs = allocation.fingerprint != self.group.fingerprint
        return allocation.live or (differs and allocation.status == "failed")

    def allowance(self, allocations: Sequence[Allocation], starting: int = 0) -> int:
        """How many may be replaced now, if `starting` others are placed for other reasons."""
        if self.group.update is None and not self.is_halted:
            return len(allocations)
        health = [member.is_serving and member.healthy for member in self._members(allocations)]
        if self.is_halted or False in health:
            return 0
        return max(self.policy.max_parallel - health.count(None) - starting, 0)

    def steps_at_once(self, allocations: Sequence[Allocation], allowance: int) -> int:
        """How many steps of that size one evaluation takes, one after another.

        In a simulated cluster each is healthy at once, so the next need not wait. The first step
        stands alone, since it is what a plan shows.
        """
        is_simulated = self._snapshot.policy.mode == "simulated"
        is_steady = self.group.update is not None and allowance == self.policy.max_parallel
        if not (is_simulated and is_steady and self.progress and self.progress.healthy):
            return 1
        return max(math.ceil(len(allocations) / (allowance * MOST_EVALUATIONS)), 1)

    def has_next_step(self, allocations: Sequence[Allocation]) -> bool:
        """Whether an evaluation would try to replace something."""
        if self.group.update is None or not any(map(self.is_outdated, allocations)):
            return False
        if self.progress and self.awaits_promotion:
            # A system group's canaries replace allocations, so they are paced like the rest.
            started = sum(a.live for a in self._members(allocations))
            if not self.job.is_system or started >= self.progress.desired_canaries:
                return False
        return self.allowance(allocations) > 0

    def is_done(self, allocations: Sequence[Allocation]) -> bool:
        """Whether enough are healthy, and nothing of an older version is left."""
        progress = self.progress
        if progress and (progress.awaits_promotion or progress.healthy < progress.desired):
            return False
        return not any(map(self.is_outdated, allocations))

    def recount(self, allocations: Sequence[Allocation], now: float) -> Progress:
        """Bring `progress` up to date with the allocations' health, and set its deadline."""
        before, members = self.progress or Progress(0), self._members(allocations)
        self.progress = counted = replace(
            before,
            placed=len(members),
            healthy=sum(a.is_serving and a.healthy is True for a in members),
            unhealthy=sum(a.healthy is False or not a.live for a in members),
        )
        deadline = before.deadline
        if not self._deadline_runs(counted, allocations):
            deadline = None
        elif deadline is None or counted.healthy > before.healthy:
            deadline = now + self.policy.progress_deadline
        self.progress = replace(counted, deadline=deadline)
        return self.progress

    def failure(self, allocations: Sequence[Allocation], now: float) -> str | None:
        """Why the deployment fails now, if it does. It completes 'group "app" ...'."""
        for member in self._members(allocations):
            if member.healthy is False and not self.policy.progress_deadline:
                return "has an unhealthy allocation"
            if member.status == "failed" and not next_reschedule(member, self.group.reschedule):
                return "has a failed allocation that cannot be rescheduled"
        deadline = self.progress.deadline if self.progress else None
        is_overdue = deadline is not None and deadline <= now
        return "made no progress before its deadline" if is_overdue else None

    def _deadline_runs(self, progress: Progress, allocations: Sequence[Allocation]) -> bool:
        """It runs unless the group waits for an operator, or only for room to start more.

        Failing the deployment would end the wait for room, and would protect nothing.
        """
        if self.is_halted or not self.policy.progress_deadline or self.is_done(allocations):
            return False
        if progress.awaits_promotion and progress.healthy >= progress.desired_canaries:
            return False
        return progress.healthy < progress.placed or any(map(self.is_outdated, allocations))

    def _members(self, allocations: Iterable[Allocation]) -> list[Allocation]:
        """The deployment's own that are still wanted, with those that failed or exited."""
        id = self.deployment.id if self.deployment else None
        return [a for a in allocations if a.deployment_id == id and a.desired == "run"]

    def _stable(self) -> Job | None:
        return self._with_group(self._snapshot.stable_jobs.get(self.job.key))

    def _with_group(self, version: Job | None) -> Job | None:
        return version if version and version.group(self.group.name) else None
