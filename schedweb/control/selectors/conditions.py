"""How each job really stands. Nomad's "running" is also said of 1 allocation out of 3."""

from collections.abc import Collection
from dataclasses import dataclass

from schedweb.control.models import Cluster
from schedweb.control.selectors.jobs import JobSummary, job_summaries, job_summary
from schedweb.control.snapshots import snapshot_of
from schedweb.domain.job import Job, JobKey
from schedweb.engine.snapshot import Snapshot
from schedweb.engine.status import Counts

TROUBLES = ("stuck", "failed", "evicted", "degraded")
CONDITIONS = (
    *TROUBLES,
    *("scheduling", "deploying", "starting", "running"),
    *("periodic", "parameterized", "complete", "idle", "stopped"),
)


@dataclass(frozen=True, slots=True)
class Standing:
    job: Job
    summary: JobSummary
    condition: str  # one of CONDITIONS
    since: float | None = None  # when its trouble began

    @property
    def placed(self) -> int:
        """Of those wanted. A canary, or one on its way out, is not counted twice."""
        return sum(map(placed_of, self.summary.groups.values()))

    @property
    def is_troubled(self) -> bool:
        return self.condition in TROUBLES

    @property
    def urgency(self) -> tuple[int, int]:
        """Lower for what needs a look sooner."""
        return CONDITIONS.index(self.condition), -self.job.priority * self.is_troubled


def placed_of(counts: Counts) -> int:
    return min(counts.running + counts.starting + counts.complete, counts.wanted)


def standings(cluster: Cluster, keys: Collection[JobKey] | None = None) -> list[Standing]:
    snapshot = snapshot_of(cluster)
    return [_standing(snapshot, summary) for summary in job_summaries(cluster, keys)]


def standing_of(cluster: Cluster, key: JobKey) -> Standing:
    return _standing(snapshot_of(cluster), job_summary(cluster, key))


def _standing(snapshot: Snapshot, summary: JobSummary) -> Standing:
    job, condition = summary.job, _condition(summary)
    if condition not in TROUBLES:
        return Standing(job, summary, condition)
    owed = [a for a in snapshot.allocations_of(job.key).values() if not a.live and not a.next_id]
    if condition != "failed" and any(a.desired == "evict" and not a.retired for a in owed):
        condition = "evicted"
    lacking = (a for a in owed if a.status != "complete" or a.has_exited)
    ends = (a.ended_at for a in lacking if a.ended_at is not None)
    since = summary.waiting.since if summary.waiting else min(ends, default=job.submitted_at)
    return Standing(job, summary, condition, since)


def _condition(summary: JobSummary) -> str:
    job = summary.job
    if job.stopped:
        return "stopped"
    if job.is_template:
        return "parameterized" if job.parameterized else "periodic"
    if job.gang_state == "failed":
        return "failed"
    has_no_node = job.is_system and not summary.wanted and any(g.count for g in job.groups)
    is_whole = all(placed_of(counts) == counts.wanted for counts in summary.groups.values())
    if is_whole and not (summary.queued or has_no_node):
        return _when_whole(summary)
    if summary.evaluating and not summary.waiting and not _failures(summary):
        return "scheduling"
    if summary.placed:
        return "degraded"
    return "failed" if _failures(summary) and summary.status == "dead" else "stuck"


def _when_whole(summary: JobSummary) -> str:
    deployment, groups = summary.deployment, summary.groups.values()
    if deployment and deployment.version == summary.job.version:
        if deployment.active:
            return "deploying"
        if deployment.status == "failed":
            return "degraded"
    if any(counts.starting for counts in groups):
        return "starting"
    if any(counts.running for counts in groups):
        return "running"
    return "complete" if summary.placed else "idle"


def _failures(summary: JobSummary) -> int:
    return sum(counts.failed for counts in summary.groups.values())
